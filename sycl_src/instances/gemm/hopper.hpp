// GEMM with Hopper's own instructions.
#pragma once

#include "kernels/gemm/hopper/variants.hpp"
#include "kernels/peak/hopper.hpp"

namespace jm::instances {

// Each Sizes is one block that the kernel can choose.
template <class T, hopper::Sizes... blocks>
using HopperGemmOf = KernelList<hopper::Persistent<T, blocks...>, hopper::StreamK<T>,
                                peak::Peak<peak::WgmmaProbe<T>>>;

using HopperGemm =
    HopperGemmOf<bf16,  //
                 hopper::Sizes{.consumers = 2, .width = 256, .slots = 2, .held = 5},
                 hopper::Sizes{.consumers = 3, .width = 176, .slots = 1, .held = 3},
                 hopper::Sizes{.consumers = 2, .width = 128, .slots = 1, .held = 3},
                 hopper::Sizes{.consumers = 2, .width = 64, .slots = 2, .held = 0},
                 hopper::Sizes{.consumers = 1, .width = 64, .slots = 2, .held = 0},
                 hopper::Sizes{.consumers = 2, .width = 256, .slots = 1, .held = 0, .ragged = true},
                 hopper::Sizes{
                     .consumers = 3, .width = 176, .slots = 1, .held = 0, .ragged = true}>;

// The other types have fewer blocks, for the sake of the build's time.
constexpr hopper::Sizes kWide{.consumers = 2, .width = 256, .slots = 2, .held = 4};
constexpr hopper::Sizes kMedium{.consumers = 2, .width = 128, .slots = 1, .held = 3};
constexpr hopper::Sizes kNarrow{.consumers = 2, .width = 64, .slots = 2, .held = 0};

using HopperGemmInOtherTypes = KernelList<HopperGemmOf<fp16, kWide, kNarrow>,           //
                                          HopperGemmOf<tf32, kWide, kNarrow>,           //
                                          HopperGemmOf<int8, kWide, kNarrow>,           //
                                          HopperGemmOf<e4m3, kWide, kMedium, kNarrow>,  //
                                          HopperGemmOf<e5m2, kWide, kMedium, kNarrow>>;

}  // namespace jm::instances
