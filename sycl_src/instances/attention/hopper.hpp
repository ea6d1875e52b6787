// Attention with Hopper's own instructions.
#pragma once

#include "kernels/attention/hopper/kernel.hpp"

namespace jm::instances {

constexpr attention::hopper::Sizes kSmallHead{.head_size = 64, .consumers = 3, .keys = 128};
constexpr attention::hopper::Sizes kSmallFp8Head{.head_size = 64, .consumers = 2, .keys = 256};
constexpr attention::hopper::Sizes kLargeHead{.head_size = 128, .consumers = 2, .keys = 128};

using HopperAttention = KernelList<attention::hopper::Attention<bf16, kSmallHead, kLargeHead>,
                                   attention::hopper::Attention<e4m3, kSmallFp8Head, kLargeHead>>;

}  // namespace jm::instances
