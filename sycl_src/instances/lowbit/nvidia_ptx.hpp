// Low-bit GEMM on any NVIDIA card, with inline PTX.
#pragma once

#include "instances/gemm/nvidia_ptx.hpp"
#include "kernels/lowbit/gpu/expanded_ptx.hpp"
#include "kernels/lowbit/gpu/skinny_ptx.hpp"

namespace jm::instances {

using PtxLowBit =
    KernelList<lowbit::ForEachA<lowbit::gpu::SkinnyPtx>, lowbit::gpu::Expanded<PtxStreamK, bf16>,
               lowbit::gpu::Expanded<PtxStreamK, e4m3>, lowbit::gpu::Expanded<PtxStreamK, e5m2>>;

}  // namespace jm::instances
