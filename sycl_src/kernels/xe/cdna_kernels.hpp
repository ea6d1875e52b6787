// The kernels of CDNA: the portable one, with four wavefronts in a work-group.
#pragma once

#include "arch/cdna.hpp"
#include "kernels/xe/direct.hpp"

namespace jm::xe::cdna {

template <class Tiles, class T>
struct Portable : Defaults<Tiles, T> {
  static constexpr auto name = "portable";
  static constexpr auto summary = "2x2 tiles a wavefront, loaded straight from global memory";
  static constexpr Shape block{32, 32, 16}, work_group{64, 64, block.k};
  static constexpr bool large_registers = false;
};

}  // namespace jm::xe::cdna

#define JM_CDNA_KERNELS(Tiles)                                     \
  jm::xe::DirectGemm<jm::xe::cdna::Portable<Tiles, jm::bf16>>,     \
      jm::xe::DirectGemm<jm::xe::cdna::Portable<Tiles, jm::fp16>>, \
      jm::xe::DirectGemm<jm::xe::cdna::Portable<Tiles, jm::int8>>
