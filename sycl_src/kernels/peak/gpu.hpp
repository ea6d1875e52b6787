// Probes of a GPU's ceilings: its tiles, its vector unit and its memory.
#pragma once

#include "kernels/peak/frame.hpp"

namespace jm::peak {

// The loop of a tile probe. Accumulator i takes A's tile i % a_tiles and B's tile i / a_tiles %
// b_tiles, of those that lie one after the other at the start of the scratch.
struct TileLoop {
  int group_size, steps, unroll, a_tiles, b_tiles;
};

// XMX reads B only once for consecutive instructions that share it.
constexpr TileLoop kXmxLoop{
    .group_size = 128, .steps = 4096, .unroll = 1, .a_tiles = 1, .b_tiles = 1};
constexpr TileLoop kWmmaLoop{
    .group_size = 256, .steps = 2048, .unroll = 4, .a_tiles = 2, .b_tiles = 4};

template <class Tiles, class T, TileLoop loop>
struct TileProbe : Probe {
  using Arch = typename Tiles::Arch;
  using Accumulator = AccumulatorOf<T>;
  static constexpr Shape tile = Arch::template tile<T>;
  static constexpr int group_size = loop.group_size, groups_per_unit = 2, words = 16;
  static constexpr int kSteps = Tiles::is_emulated ? 2 : loop.steps, kAccumulators = 8;
  static constexpr int kSubGroups = group_size / Arch::sub_group_size;
  static constexpr double flops =
      2.0 * tile.m * tile.n * tile.k * kAccumulators * kSteps * kSubGroups;
  static constexpr auto properties = syclex::properties{
      syclex::work_group_size<group_size>, syclex::sub_group_size<Arch::sub_group_size>};

  static KernelInfo describe() { return describe_tile_probe<Tiles, T>(); }

  JM_INLINE static void run(Place place) {
    constexpr int kVnni = vnni_factor<T>;
    constexpr Layout kLayout =
        Arch::has_vnni && kVnni == 1 ? Layout::row_major : k_major_layout<Arch>;
    constexpr int kStrideOfA = std::max(tile.k, least_stride<Arch, T>);
    constexpr int kStrideOfB = Arch::has_vnni ? tile.n * kVnni : tile.k;
    const Tiles tiles(place.item, place.watch);
    typename Tiles::template Several<typename Tiles::template A<T, tile.m, tile.k>, loop.a_tiles> a;
    typename Tiles::template Several<typename Tiles::template B<T, tile.k, tile.n, kLayout>,
                                     loop.b_tiles>
        b;
    typename Tiles::template Several<
        typename Tiles::template Accumulator<Accumulator, tile.m, tile.n>, kAccumulators>
        acc;

    const auto* of_a = reinterpret_cast<const Stored<T>*>(place.scratch);
    const auto* of_b = of_a + loop.a_tiles * tile.m * kStrideOfA;
    unrolled<loop.a_tiles>([&](auto i) JM_LAMBDA {
      tiles.load(a[i], in_global(of_a + i * tile.m * kStrideOfA), kStrideOfA);
    });
    unrolled<loop.b_tiles>([&](auto i) JM_LAMBDA {
      tiles.load(b[i], in_global(of_b + i * tile.k * tile.n), kStrideOfB);
    });
    // Different starts, or the compiler would keep one of those that take the same operands.
    unrolled<kAccumulators>([&](auto i) JM_LAMBDA { tiles.fill(acc[i], Accumulator(i)); });
#pragma unroll loop.unroll
    for (int step = 0; step < kSteps; ++step) {
      unrolled<kAccumulators>([&](auto i) JM_LAMBDA {
        constexpr std::integral_constant<int, i % loop.a_tiles> row;
        constexpr std::integral_constant<int, i / loop.a_tiles % loop.b_tiles> column;
        tiles.mad(acc[i], a[row], b[column]);
      });
    }

    Accumulator total = 0;
    unrolled<kAccumulators>([&](auto i) JM_LAMBDA {
      tiles.apply(acc[i], [&](Accumulator& element) JM_LAMBDA { total += element; });
    });
    place.scratch[(words - 1) * group_size + place.item.get_local_id(0)] =
        sycl::bit_cast<std::uint32_t>(total);
  }
};

template <class Arch>
struct GpuVectorProbe : Probe {
  static constexpr int group_size = 256, groups_per_unit = 8, words = 10;
  static constexpr int kSteps = 4096, kChains = words - 2;
  static constexpr double flops = 2.0 * kChains * kSteps * group_size;

  static KernelInfo describe() {
    KernelInfo info = describe_vector_probe(Arch::family);
    info.min_architecture = Arch::min_architecture;
    return info;
  }

  JM_INLINE static void run(Place place) {
    float* own = reinterpret_cast<float*>(place.scratch) + place.item.get_local_id(0);
    const float factor = own[kChains * group_size], term = own[(kChains + 1) * group_size];
    float chains[kChains];
    unrolled<kChains>([&](int i) JM_LAMBDA { chains[i] = own[i * group_size]; });
#pragma unroll 16
    for (int step = 0; step < kSteps; ++step) {
      unrolled<kChains>([&](int i) JM_LAMBDA { chains[i] = chains[i] * factor + term; });
    }
    unrolled<kChains>([&](int i) JM_LAMBDA { own[i * group_size] = chains[i]; });
  }
};

// A work-group reads 256 KB. There must be enough of them for the whole to dwarf the caches.
template <class Arch, int groups>
struct GpuMemoryProbe : Probe {
  static constexpr int group_size = 256, groups_per_unit = groups, words = 256;

  static KernelInfo describe() {
    KernelInfo info = describe_memory_probe(Arch::family);
    info.min_architecture = Arch::min_architecture;
    return info;
  }

  JM_INLINE static void run(Place place) {
    using Word = Vector<std::uint32_t, 4>;
    Word* own = reinterpret_cast<Word*>(place.scratch) + place.item.get_local_id(0);
    Word total = 0;
#pragma unroll 8
    for (int i = 0; i < words / 4; ++i) total ^= own[i * group_size];
    *own = total;
  }
};

}  // namespace jm::peak
