// What is fixed when a GPU kernel is compiled, and the tiles that follow from it.
//
// A kernel's config derives from Defaults and names what differs:
//
//   tile              the matrix instruction's shape
//   block             the part of C, and of K, that a sub-group takes at a time
//   work_group        the preferred wg_m, wg_n and wg_k
//   b_layout          vnni or row_major
//   large_registers   whether it asks for the large register file; see arch/family.hpp
//   most_sub_groups   in a work-group, if they divide a pool of registers
#pragma once

#include <sycl/ext/intel/experimental/grf_size_properties.hpp>

#include "core/entry.hpp"
#include "tile/vocabulary.hpp"

namespace jm::gpu {

template <class Tiles_, class T_>
struct Defaults {
  using Tiles = Tiles_;
  using Arch = typename Tiles::Arch;
  using T = T_;
  static constexpr Shape tile = Arch::template tile<T>;
  static constexpr Layout b_layout =
      Arch::has_vnni && vnni_factor<T> > 1 ? Layout::vnni : Layout::row_major;
  static constexpr bool large_registers = Arch::has_large_registers;
  static constexpr Role role = Role::candidate;
};

// Consecutive K of one column of B that lie side by side.
template <class Config>
constexpr int b_group = Config::b_layout == Layout::vnni ? vnni_factor<typename Config::T> : 1;

template <class Config>
constexpr auto properties_of() {
  using Arch = typename Config::Arch;
  constexpr auto lanes = syclex::sub_group_size<Arch::sub_group_size>;
  if constexpr (Config::large_registers && !Config::Tiles::is_emulated) {
    return syclex::properties{lanes, sycl::ext::intel::experimental::grf_size<256>};
  } else if constexpr (Arch::has_register_pool && requires { Config::most_sub_groups; }) {
    // NVIDIA's assembler must be told how many work-items share the pool.
    constexpr int kMostItems = Config::most_sub_groups * Arch::sub_group_size;
    return syclex::properties{lanes, syclex::max_linear_work_group_size<kMostItems>};
  } else {
    return syclex::properties{lanes};
  }
}

template <class Config>
KernelInfo describe(std::vector<Knob> knobs) {
  return {.name = std::string(Config::Arch::family) + "_" + Config::name,
          .summary = Config::summary,
          .family = Config::Arch::family,
          .engine = Config::Tiles::engine,
          .dtype = type_of<typename Config::T>,
          .tile = Config::tile,
          .sub_group_block = Config::block,
          .knobs = std::move(knobs),
          .min_architecture = Config::Arch::min_architecture,
          .role = Config::role,
          .resizing = Resizing::any};
}

}  // namespace jm::gpu
