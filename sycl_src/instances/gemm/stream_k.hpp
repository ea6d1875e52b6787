// Stream-K without inline assembly, at each family's sizes.
#pragma once

#include "kernels/gemm/stream_k/plan.hpp"

namespace jm::instances {

template <class Tiles, ladder::Sizes... sizes>
using StreamKOf = stream_k::Gemm<stream_k::DoubleBuffered<Tiles, sizes>...>;

template <class Tiles>
using NvidiaStreamK =
    StreamKOf<Tiles, ladder::Sizes{{96, 128, 64}, 48, 64}, ladder::Sizes{{64, 64, 64}, 32, 32},
              ladder::Sizes{{16, 128, 64}, 16, 32}>;

// A sub-group has far fewer bytes of registers than one of NVIDIA's warps.
template <class Tiles>
using IntelStreamK =
    StreamKOf<Tiles, ladder::Sizes{{64, 128, 32}, 16, 32}, ladder::Sizes{{16, 64, 32}, 16, 16}>;

template <class Tiles>
using CdnaStreamK =
    StreamKOf<Tiles, ladder::Sizes{{64, 64, 32}, 16, 64}, ladder::Sizes{{16, 32, 32}, 16, 32}>;

}  // namespace jm::instances
