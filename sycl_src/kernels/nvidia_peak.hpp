// The probe of an NVIDIA card's ceiling for joint_matrix: products on registers alone.
#pragma once

#include "arch/nvidia.hpp"
#include "kernels/gpu_peak.hpp"
#include "tile/native.hpp"

namespace jm::nvidia {

template <class T>
struct TileProbe {
  using Tiles = NativeTiles<Nvidia>;
  static constexpr Shape tile = Nvidia::tile<T>;
  static constexpr int group_size = 256, groups_per_unit = 2, words = 16, local_bytes = 0;
  static constexpr int kSteps = 2048, kSums = 8;
  static constexpr double flops = 2.0 * tile.m * tile.n * tile.k * kSums * kSteps * group_size / 32;

  static KernelInfo describe() {
    return {.name = "peak_matrix",
            .summary = "tile multiplications on registers alone",
            .family = Nvidia::family,
            .engine = Tiles::engine,
            .dtype = type_of<T>,
            .tile = tile,
            .min_architecture = Nvidia::min_architecture};
  }

  JM_INLINE static void run(Item item, std::uint32_t* memory, std::byte*) {
    const Tiles tiles(item, nullptr);
    typename Tiles::template Sum<SumOf<T>, tile.m, tile.n> sums[kSums];
    typename Tiles::template A<T, tile.m, tile.k> a[2];
    typename Tiles::template B<T, tile.k, tile.n, Layout::column_major> b[kSums / 2];
    const auto operand = [&](int index) JM_LAMBDA {
      return in_global(reinterpret_cast<const Stored<T>*>(memory) + index * tile.m * tile.k);
    };
    unrolled<2>([&](int i) JM_LAMBDA { tiles.load(a[i], operand(i), tile.k); });
    unrolled<kSums / 2>([&](int i) JM_LAMBDA { tiles.load(b[i], operand(2 + i), tile.k); });
    unrolled<kSums>([&](int i) JM_LAMBDA { tiles.fill(sums[i], SumOf<T>{0}); });
#pragma unroll 4
    for (int step = 0; step < kSteps; ++step) {
      unrolled<kSums>([&](int i) JM_LAMBDA { tiles.mad(sums[i], a[i % 2], b[i / 2]); });
    }
    SumOf<T> total = 0;
    unrolled<kSums>([&](int i) JM_LAMBDA {
      tiles.apply(sums[i], [&](SumOf<T>& element) JM_LAMBDA { total += element; });
    });
    memory[(words - 1) * group_size + item.get_local_id(0)] = sycl::bit_cast<std::uint32_t>(total);
  }
};

}  // namespace jm::nvidia
