// Kernels: attention_hopper
#include "kernels/attention/hopper/kernel.hpp"

using jm::attention::hopper::Attention;
using jm::attention::hopper::Sizes;

constexpr Sizes kLargeHead{.head_size = 128, .consumers = 2, .keys = 128};

JM_EXPORT_KERNELS(
    Attention<jm::bf16, Sizes{.head_size = 64, .consumers = 3, .keys = 128}, kLargeHead>,
    Attention<jm::e4m3, Sizes{.head_size = 64, .consumers = 2, .keys = 256}, kLargeHead>)
