// GEMM on DG2. The blocking is the one that Intel's engineers publish.
#pragma once

#include "arch/dg2.hpp"
#include "kernels/gemm/classic.hpp"
#include "kernels/gemm/gpu/dg2_local.hpp"
#include "kernels/gemm/gpu/portable.hpp"
#include "kernels/peak/gpu.hpp"

namespace jm::instances::dg2 {

// The compiler adds a `dpas` or two of its own to a loop's body, so the body must be long.
constexpr peak::TileLoop kProbeLoop = [] {
  peak::TileLoop loop = peak::kXmxLoop;
  loop.unroll = 32;
  return loop;
}();

template <class Tiles, class T>
struct Blocked : gpu::Defaults<Tiles, T> {
  static constexpr auto name = "blocked";
  static constexpr auto summary = "4x4 tiles a sub-group, loaded straight from global memory";
  static constexpr Shape block{32, 32, Dg2::tile<T>.k}, work_group{128, 128, block.k};
  static constexpr bool reads_a_in_place = true;
};

template <class Tiles, class T>
struct Local : Blocked<Tiles, T> {
  static constexpr auto name = "local";
  static constexpr auto summary = "the blocked kernel through two stages of SLM";
};

}  // namespace jm::instances::dg2

namespace jm::instances {

template <class Tiles, class T>
using Dg2GemmOf = KernelList<gpu::PortableGemm<dg2::Blocked<Tiles, T>>,  //
                             peak::Peak<peak::TileProbe<Tiles, T, dg2::kProbeLoop>>>;

template <class Tiles>
using Dg2Gemm = KernelList<Dg2GemmOf<Tiles, bf16>,                      //
                           Dg2GemmOf<Tiles, fp16>,                      //
                           Dg2GemmOf<Tiles, int8>,                      //
                           gpu::Dg2LocalGemm<dg2::Local<Tiles, bf16>>,  //
                           Classic<Tiles>>;

}  // namespace jm::instances
