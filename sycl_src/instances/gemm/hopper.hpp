// GEMM with Hopper's own instructions. Each Sizes is one block that a kernel can choose.
#pragma once

#include "kernels/gemm/hopper/variants.hpp"
#include "kernels/peak/hopper.hpp"

namespace jm::instances {

using hopper::Sizes;

constexpr Sizes kShared{.consumers = 1, .width = 64, .slots = 1, .slices = 2, .stream_k = true};
constexpr Sizes kSkinny{.consumers = 1, .width = 32, .slots = 1, .slices = 4, .stream_k = true};
constexpr Sizes kMedium{.consumers = 2, .width = 128, .slots = 1, .held = 3};
constexpr Sizes kNarrow{.consumers = 2, .width = 64, .slots = 2};

using HopperGemm =
    KernelList<hopper::Persistent<
                   bf16,  //
                   Sizes{.consumers = 2, .width = 256, .slots = 2, .held = 5},
                   Sizes{.consumers = 3, .width = 176, .slots = 1, .held = 3},
                   Sizes{.consumers = 3, .width = 192, .slots = 1, .held = 2},
                   Sizes{.consumers = 2, .width = 192, .slots = 2, .held = 4},  //
                   kMedium,                                                     //
                   Sizes{.consumers = 2, .width = 96, .slots = 2, .held = 1},   //
                   kNarrow,                                                     //
                   Sizes{.consumers = 1, .width = 128, .slots = 1, .held = 2, .leaves_room = true},
                   Sizes{.consumers = 1, .width = 96, .slots = 1, .held = 2, .leaves_room = true},
                   Sizes{.consumers = 1, .width = 64, .slots = 1, .slices = 2, .leaves_room = true},
                   Sizes{.consumers = 1, .width = 64, .slots = 1, .slices = 2},
                   Sizes{.consumers = 1, .width = 40, .slots = 1, .slices = 2},
                   Sizes{.consumers = 1, .width = 32, .slots = 1, .slices = 2, .leaves_room = true},
                   Sizes{.consumers = 1, .width = 32, .slots = 1, .slices = 4},
                   Sizes{.consumers = 2, .width = 256, .slots = 1, .ragged = true},
                   Sizes{.consumers = 3, .width = 176, .slots = 1, .ragged = true}>,
               hopper::StreamK<bf16, kShared, kSkinny>, peak::Peak<peak::WgmmaProbe<bf16>>>;

// The other types have fewer blocks, for the sake of the build's time.
constexpr Sizes kWide{.consumers = 2, .width = 256, .slots = 2, .held = 4};

template <class T, Sizes... blocks>
using HopperGemmOf =
    KernelList<hopper::Persistent<T, kWide, blocks...>, hopper::StreamK<T, kShared, kShared>,
               peak::Peak<peak::WgmmaProbe<T>>>;

using HopperGemmInOtherTypes = KernelList<HopperGemmOf<fp16, kNarrow>,           //
                                          HopperGemmOf<tf32, kNarrow>,           //
                                          HopperGemmOf<int8, kNarrow>,           //
                                          HopperGemmOf<e4m3, kMedium, kNarrow>,  //
                                          HopperGemmOf<e5m2, kMedium, kNarrow>>;

}  // namespace jm::instances
