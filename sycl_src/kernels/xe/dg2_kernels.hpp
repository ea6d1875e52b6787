// The kernels of DG2. Their blocking is the one that Intel's engineers publish.
#pragma once

#include "arch/dg2.hpp"
#include "kernels/classic.hpp"
#include "kernels/xe/direct.hpp"
#include "kernels/xe/staged.hpp"

namespace jm::xe::dg2 {

template <class Tiles, class T>
struct Blocked : Defaults<Tiles, T> {
  static constexpr auto name = "blocked";
  static constexpr auto summary = "4x4 tiles a sub-group, loaded straight from global memory";
  static constexpr Shape block{32, 32, Dg2::tile<T>.k}, work_group{128, 128, block.k};
};

template <class Tiles, class T>
struct Local : Blocked<Tiles, T> {
  static constexpr auto name = "local";
  static constexpr auto summary = "the blocked kernel through two stages of local memory";
};

}  // namespace jm::xe::dg2

#define JM_DG2_KERNELS(Tiles)                                    \
  jm::xe::DirectGemm<jm::xe::dg2::Blocked<Tiles, jm::bf16>>,     \
      jm::xe::DirectGemm<jm::xe::dg2::Blocked<Tiles, jm::fp16>>, \
      jm::xe::DirectGemm<jm::xe::dg2::Blocked<Tiles, jm::int8>>, \
      jm::xe::StagedGemm<jm::xe::dg2::Local<Tiles, jm::bf16>>, jm::Classic<Tiles>
