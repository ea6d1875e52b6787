// What is fixed when a GPU kernel is compiled, and the tiles that follow from it.
//
// A kernel's config derives from Defaults and names what differs:
//
//   tile, block          the matrix instruction's shape, and the part of C and K that a sub-group
//   takes work_group           the preferred wg_m, wg_n and wg_k b_layout             vnni or
//   row_major large_registers      256 registers for each sub-group in place of 128, and half as
//   many resident
#pragma once

#include <sycl/ext/intel/experimental/grf_size_properties.hpp>

#include "core/entry.hpp"
#include "tile/vocabulary.hpp"

namespace jm::xe {

template <class Tiles_, class T_>
struct Defaults {
  using Tiles = Tiles_;
  using Arch = typename Tiles::Arch;
  using T = T_;
  static constexpr Shape tile = Arch::template tile<T>;
  static constexpr Layout b_layout =
      Arch::has_vnni && vnni_factor<T> > 1 ? Layout::vnni : Layout::row_major;
  static constexpr bool large_registers = true;
};

// Consecutive K of one column of B that lie side by side.
template <class Config>
constexpr int b_group = Config::b_layout == Layout::vnni ? vnni_factor<typename Config::T> : 1;

template <class Config>
constexpr auto properties_of() {
  constexpr auto lanes = syclex::sub_group_size<Config::Arch::sub_group_size>;
  if constexpr (Config::large_registers && std::string_view(Config::Tiles::engine) != "emulated") {
    return syclex::properties{lanes, sycl::ext::intel::experimental::grf_size<256>};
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
          .knobs = std::move(knobs)};
}

}  // namespace jm::xe
