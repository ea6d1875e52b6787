// Low-bit GEMM on any GPU's tiles.
#pragma once

#include "kernels/lowbit/gpu/blocked.hpp"
#include "kernels/lowbit/gpu/q8_1.hpp"
#include "kernels/lowbit/gpu/skinny.hpp"

namespace jm::instances {

template <class Tiles>
using GpuLowBit = KernelList<lowbit::ForEachA<lowbit::gpu::Blocked<Tiles>>,  //
                             lowbit::ForEachA<lowbit::gpu::Skinny<Tiles>>,   //
                             lowbit::q8_1::OnGpu<Tiles>>;

}  // namespace jm::instances
