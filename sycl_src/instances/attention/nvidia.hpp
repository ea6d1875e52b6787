// Attention on any NVIDIA card, with inline PTX.
#pragma once

#include "kernels/attention/nvidia/kernel.hpp"

namespace jm::instances {

using PtxAttention =
    attention::nvidia::Attention<attention::nvidia::Sizes{.head_size = 64, .warps = 8, .down = 1},
                                 attention::nvidia::Sizes{.head_size = 128, .warps = 4, .down = 2}>;

}  // namespace jm::instances
