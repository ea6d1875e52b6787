// For translation units that jmbench writes while it runs: they include a library's own unit for
// its list of kernels, and export one of them, perhaps at another sub-group block.
#pragma once

#include "core/entry.hpp"

// The library's unit now only lists its kernels, so none is compiled but the one picked.
#undef JM_EXPORT_KERNELS
#define JM_EXPORT_KERNELS(...) using ListedKernels = jm::KernelList<__VA_ARGS__>::Tuple;
#define JM_EXPORT_ONE_KERNEL(...) JM_EXPORT_LIST(jm::KernelList<__VA_ARGS__>)

namespace jm {

template <class Kernel, Shape block>
struct AtSubGroupBlock {
  using Type = typename Kernel::template WithSubGroupBlock<block>;
};

}  // namespace jm
