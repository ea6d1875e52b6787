// GEMM on CDNA: the portable kernel, with four wavefronts in a work-group.
#pragma once

#include "arch/cdna.hpp"
#include "kernels/gemm/gpu/portable.hpp"

namespace jm::instances::cdna {

template <class Tiles, class T>
struct Portable : gpu::Defaults<Tiles, T> {
  static constexpr auto name = "portable";
  static constexpr auto summary = "2x2 tiles a wavefront, loaded straight from global memory";
  static constexpr Shape block{32, 32, 16}, work_group{64, 64, block.k};
  static constexpr Role role = Role::portable;
};

}  // namespace jm::instances::cdna

namespace jm::instances {

template <class Tiles>
using CdnaGemm = KernelList<gpu::PortableGemm<cdna::Portable<Tiles, bf16>>,  //
                            gpu::PortableGemm<cdna::Portable<Tiles, fp16>>,  //
                            gpu::PortableGemm<cdna::Portable<Tiles, int8>>>;

}  // namespace jm::instances
