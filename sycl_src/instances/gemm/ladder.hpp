// The rungs that need nothing of NVIDIA's, at each family's sizes.
#pragma once

#include "kernels/gemm/ladder/1_scalar.hpp"
#include "kernels/gemm/ladder/2_tile.hpp"
#include "kernels/gemm/ladder/3_registers.hpp"
#include "kernels/gemm/ladder/4_local.hpp"
#include "kernels/gemm/ladder/5_double_buffer.hpp"

namespace jm::instances {

// A warp has 32 KB of NVIDIA's pool of registers, and one of Intel's sub-groups 4 or 8 KB.
template <class Tiles, class T = bf16>
using InBlocks =
    ladder::Config<Tiles, T,
                   Tiles::Arch::has_register_pool ? ladder::Sizes{{128, 128, 64}, 64, 64}
                                                  : ladder::Sizes{{64, 128, 32}, 16, 32}>;

template <class Tiles, Shape tile = Tiles::Arch::template tile<bf16>>
using InTiles =
    ladder::Config<Tiles, bf16, ladder::Sizes{{4 * tile.m, 4 * tile.n, tile.k}, tile.m, tile.n}>;

template <class Tiles>
using Ladder = KernelList<ladder::Scalar<Tiles, bf16>,             //
                          ladder::OneTile<InTiles<Tiles>>,         //
                          ladder::RegisterBlock<InBlocks<Tiles>>,  //
                          ladder::LocalMemory<InBlocks<Tiles>>,    //
                          ladder::DoubleBuffer<InBlocks<Tiles>>>;

}  // namespace jm::instances
