// For translation units that jmbench writes while it runs: they include an instance file for the
// names of its kernels, and export one of them, perhaps at another sub-group block.
#pragma once

#include <tuple>

#include "core/entry.hpp"

// The instance file now only lists its kernels, so none is compiled but the one picked.
#undef JM_EXPORT_KERNELS
#define JM_EXPORT_KERNELS(...) using ListedKernels = std::tuple<__VA_ARGS__>;

#define JM_EXPORT_ONE_KERNEL(...)                                                    \
  extern "C" [[gnu::visibility("default")]] int jmbench_kernels(                     \
      int interface, std::vector<jm::KernelInfo>* kernels) {                         \
    if (interface == jm::kLibraryInterface) *kernels = {jm::info_of<__VA_ARGS__>()}; \
    return jm::kLibraryInterface;                                                    \
  }

namespace jm {

template <class Kernel, Shape block>
struct AtSubGroupBlock {
  static_assert(sizeof(Kernel) == 0, "this kernel has only the sub-group block it was built with");
};

// A kernel can say how it is resized,
template <class Kernel, Shape block>
  requires requires { typename Kernel::template WithSubGroupBlock<block>; }
struct AtSubGroupBlock<Kernel, block> {
  using Type = typename Kernel::template WithSubGroupBlock<block>;
};

template <class Config, Shape size>
struct Reblocked : Config {
  static constexpr Shape block = size;
  // No more sub-groups than before, and whole blocks.
  static constexpr Shape work_group{Config::work_group.m / Config::block.m * size.m,
                                    Config::work_group.n / Config::block.n * size.n, size.k};
};

// or take a config that names its `block` and `work_group`,
template <template <class> class Kernel, class Config, Shape block>
  requires requires { Config::work_group; }
struct AtSubGroupBlock<Kernel<Config>, block> {
  using Type = Kernel<Reblocked<Config, block>>;
};

// or be a rung of the ladder, which keeps its number of sub-groups too.
template <template <class> class Rung, template <class, class, auto, class> class Config,
          class Tiles, class T, auto sizes, class Math, Shape block>
  requires requires { sizes.sub_group_m; }
struct AtSubGroupBlock<Rung<Config<Tiles, T, sizes, Math>>, block> {
  static constexpr Shape group{sizes.group.m / sizes.sub_group_m * block.m,
                               sizes.group.n / sizes.sub_group_n * block.n, sizes.group.k};
  using Type = Rung<Config<Tiles, T, decltype(sizes){group, block.m, block.n}, Math>>;
};

}  // namespace jm
