// Probes of a CPU's ceilings: its tiles, its vector unit and its memory.
#pragma once

#include "kernels/common/cpu/dot_pairs.hpp"
#include "kernels/peak/frame.hpp"

namespace jm::peak {

template <Index bytes>
struct CpuProbe : Probe {
  // Many for each thread, so that the fast cores need not wait for the slow ones.
  static constexpr int group_size = 1, groups_per_unit = 32;
  static constexpr Index words = bytes / sizeof(std::uint32_t);
};

// Its scratch is a tile of A, one of B and two of results. It takes so few tile registers because
// AMX can slow down as more are in use, to half its rate with all eight.
template <class Tiles, class T>
struct AmxProbe : CpuProbe<4096> {
  static constexpr Shape tile = Tiles::Arch::template tile<T>;
  static constexpr int kSteps = Tiles::is_emulated ? 2 : 2048, kAccumulators = 2;
  static constexpr double flops = 2.0 * kAccumulators * tile.m * tile.n * tile.k * kSteps;

  static KernelInfo describe() { return describe_tile_probe<Tiles, T>(); }

  JM_INLINE static void run(Place place) {
    const Tiles tiles(place.item, place.watch);
    typename Tiles::template Accumulator<AccumulatorOf<T>, tile.m, tile.n> acc[kAccumulators];
    typename Tiles::template A<T, tile.m, tile.k> a;
    typename Tiles::template B<T, tile.k, tile.n, Layout::vnni> b;
    const auto operand = [&](int i) JM_LAMBDA {
      return in_global(reinterpret_cast<const T*>(place.scratch) + i * tile.m * tile.k);
    };
    const auto result = [&](int i) JM_LAMBDA {
      return in_global(reinterpret_cast<AccumulatorOf<T>*>(place.scratch) +
                       (2 + i) * tile.m * tile.n);
    };
    tiles.load(a, operand(0), tile.k);
    tiles.load(b, operand(1), tile.k);
    unrolled<kAccumulators>([&](int i) JM_LAMBDA { tiles.load(acc[i], result(i), tile.n); });
#pragma nounroll
    for (Index step = 0; step < kSteps; ++step) {
      unrolled<kAccumulators>([&](int i) JM_LAMBDA { tiles.mad(acc[i], a, b); });
    }
    unrolled<kAccumulators>([&](int i) JM_LAMBDA { tiles.store(acc[i], result(i), tile.n); });
  }
};

// For bf16 it is of dot products.
template <class Isa, class T = float>
struct CpuVectorProbe : CpuProbe<4096> {
  static constexpr int kChains = Isa::rows * Isa::vectors;
  static constexpr Index kSteps = 1 << 14;
  static constexpr double flops = 2.0 * kChains * sizeof(Vector<float>) / sizeof(T) * kSteps;

  static KernelInfo describe() { return describe_vector_probe(Isa::family, type_of<T>); }

  JM_INLINE static void run(Place place) {
    auto* vectors = reinterpret_cast<Vector<float>*>(place.scratch);
    // A factor below 1 keeps the chains finite.
    const Vector<float> factor = vectors[kChains] / 2, term = vectors[kChains + 1];
    Vector<float> chains[kChains];
    unrolled<kChains>([&](int i) JM_LAMBDA { chains[i] = vectors[i]; });
#pragma unroll 4
    for (Index step = 0; step < kSteps; ++step) {
      unrolled<kChains>([&](int i) JM_LAMBDA {
        if constexpr (std::is_same_v<T, bf16>) {
          chains[i] = cpu::add_dot_of_pairs(chains[i], __builtin_bit_cast(cpu::Pairs, factor),
                                            __builtin_bit_cast(cpu::Pairs, term));
        } else {
          chains[i] = chains[i] * factor + term;
        }
      });
    }
    unrolled<kChains>([&](int i) JM_LAMBDA { vectors[i] = chains[i]; });
  }
};

// All threads' scratch together is far more than the last-level cache.
template <class Isa>
struct CpuMemoryProbe : CpuProbe<16 << 20> {
  static constexpr int groups_per_unit = 4;

  static KernelInfo describe() { return describe_memory_probe(Isa::family); }

  JM_INLINE static void run(Place place) {
    // One stream does not keep enough misses in flight.
    constexpr Index kStreams = 4, kLength = words / kStreams / kLanes;
    auto* lines = reinterpret_cast<Vector<std::uint32_t>*>(place.scratch);
    Vector<std::uint32_t> total = 0;
    for (Index i = 0; i < kLength; ++i) {
      unrolled<kStreams>([&](int stream) JM_LAMBDA { total ^= lines[stream * kLength + i]; });
    }
    lines[0] = total;
  }
};

}  // namespace jm::peak
