// Kernels: hopper hopper_stream_k hopper_lowbit
#include "kernels/hopper/kernels.hpp"
#include "kernels/hopper/lowbit.hpp"
#include "kernels/hopper/peak.hpp"

using namespace jm;
using hopper::Sizes;

template <class T>
using Hopper =
    hopper::Persistent<T, Sizes{.consumers = 2, .width = 256, .slots = 2, .held = 5},
                       Sizes{.consumers = 3, .width = 176, .slots = 1, .held = 3},
                       Sizes{.consumers = 2, .width = 128, .slots = 1, .held = 3},
                       Sizes{.consumers = 2, .width = 64, .slots = 2, .held = 0},
                       Sizes{.consumers = 1, .width = 64, .slots = 2, .held = 0},
                       Sizes{.consumers = 2, .width = 256, .slots = 1, .held = 0, .ragged = true},
                       Sizes{.consumers = 3, .width = 176, .slots = 1, .held = 0, .ragged = true}>;

JM_EXPORT_KERNELS(Hopper<bf16>, hopper::StreamK<bf16>, hopper::LowBit,
                  gpu::Peak<hopper::WgmmaProbe<bf16>>)
