// GEMM on any NVIDIA card, besides the ladder's bf16, as far as it needs no inline PTX.
#pragma once

#include "instances/gemm/ladder.hpp"
#include "kernels/gemm/ladder/sliced_block.hpp"
#include "kernels/peak/gpu.hpp"

namespace jm::instances {

template <class Config>
using Sliced = ladder::DoubleBuffer<Config, ladder::Stage<Config, ladder::SlicedBlock>>;

template <class Tiles>
using NvidiaGemm = KernelList<ladder::Scalar<Tiles, float>,                               //
                              Sliced<InBlocks<Tiles, int8>>,                              //
                              peak::Peak<peak::TileProbe<Tiles, bf16, peak::kWmmaLoop>>,  //
                              peak::Peak<peak::TileProbe<Tiles, fp16, peak::kWmmaLoop>>,  //
                              peak::Peak<peak::TileProbe<Tiles, int8, peak::kWmmaLoop>>,  //
                              peak::Peak<peak::TileProbe<Tiles, tf32, peak::kWmmaLoop>>>;

}  // namespace jm::instances
