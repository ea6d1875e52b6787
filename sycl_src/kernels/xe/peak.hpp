// Probes of an Intel GPU's arithmetic ceilings, for the frame that GPU peaks share.
#pragma once

#include "kernels/gpu_peak.hpp"

namespace jm::xe {

template <class Tiles, class T>
struct TileProbe {
  using Arch = typename Tiles::Arch;
  static constexpr Shape tile = Arch::template tile<T>;
  static constexpr int group_size = 128, groups_per_unit = 2, words = 16, local_bytes = 0;
  static constexpr int kSteps = 4096, kSums = 8, kSubGroups = group_size / Arch::sub_group_size;
  static constexpr double flops = 2.0 * tile.m * tile.n * tile.k * kSums * kSteps * kSubGroups;
  static constexpr auto properties = sub_groups_of<Arch>;

  static KernelInfo describe() {
    return {.name = "peak_matrix",
            .summary = "tile multiplications on registers alone",
            .family = Arch::family,
            .engine = Tiles::engine,
            .dtype = type_of<T>,
            .tile = tile};
  }

  JM_INLINE static void run(Item item, std::uint32_t* memory, std::byte*) {
    constexpr int vnni = vnni_factor<T>;
    const Tiles tiles(item, nullptr);
    typename Tiles::template Several<typename Tiles::template Sum<SumOf<T>, tile.m, tile.n>, kSums>
        sums;
    typename Tiles::template A<T, tile.m, tile.k> a;
    typename Tiles::template B<T, tile.k, tile.n, (vnni > 1 ? Layout::vnni : Layout::row_major)> b;
    const auto operands = in_global(reinterpret_cast<const Stored<T>*>(memory));
    tiles.load(a, operands, tile.k);
    tiles.load(b, operands, tile.n * vnni);
    // Different starts, or the compiler would keep one sum of the eight.
    unrolled<kSums>([&](auto i) JM_LAMBDA { tiles.fill(sums[i], SumOf<T>(i)); });
#pragma nounroll
    for (int step = 0; step < kSteps; ++step) {
      unrolled<kSums>([&](auto i) JM_LAMBDA { tiles.mad(sums[i], a, b); });
    }
    SumOf<T> total = 0;
    unrolled<kSums>([&](auto i) JM_LAMBDA {
      tiles.apply(sums[i], [&](SumOf<T>& element) JM_LAMBDA { total += element; });
    });
    memory[(words - 1) * group_size + item.get_local_id(0)] = sycl::bit_cast<std::uint32_t>(total);
  }
};

template <class Tiles, class T>
using TilePeak = gpu::Peak<TileProbe<Tiles, T>>;

}  // namespace jm::xe
