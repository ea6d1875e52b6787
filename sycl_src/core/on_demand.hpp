// For translation units that jmbench writes: those of its libraries, and those that export one
// kernel of them, perhaps at another sub-group block.
#pragma once

#include "core/entry.hpp"

// A unit that is included after this only lists its kernels, so none is compiled but the one picked.
#undef JM_EXPORT_KERNELS
#define JM_EXPORT_KERNELS(...) using ListedKernels = jm::KernelList<__VA_ARGS__>::Tuple;
#define JM_EXPORT_ONE_KERNEL(...) JM_EXPORT_LIST(jm::KernelList<__VA_ARGS__>)

namespace jm {

// Adds a line of libraries.toml to a library's kernels. `name` is how C++ spells `Listed`.
template <class Listed>
void add_listed(std::vector<KernelInfo>& kernels, const char* header, const std::string& name) {
  int index = 0;
  for (KernelInfo& info : KernelList<Listed>::infos()) {
    info.header = header;
    info.type =
        "std::tuple_element_t<" + std::to_string(index++) + ", KernelList<" + name + ">::Tuple>";
    kernels.push_back(info);
  }
}

template <class Kernel, Shape block>
struct AtSubGroupBlock {
  using Type = typename Kernel::template WithSubGroupBlock<block>;
};

}  // namespace jm
