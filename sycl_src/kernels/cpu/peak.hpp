// Kernels that measure a CPU's ceilings: arithmetic on registers alone, and reading from memory.
#pragma once

#include "core/entry.hpp"
#include "core/vector.hpp"
#include "kernels/cpu/dot_pairs.hpp"
#include "tile/vocabulary.hpp"

namespace jm::cpu {

// Each work-group has a part of the scratch to itself, and leaves its result there so that the work
// cannot be optimised away.
template <class Probe>
struct Peak {
  struct Args {
    std::byte* scratch;
  };
  static constexpr auto properties = kOneWorkItem;
  // So that one thread that is held up does not lower the ceiling.
  static constexpr Index kGroupsPerThread = 4;

  // Zeros would multiply faster than real data, and untouched pages would all be one page.
  struct Scramble {
    using Args = Peak::Args;
    static constexpr auto properties = kOneWorkItem;

    JM_INLINE static void run(const Args& args, Item item, std::byte*) {
      auto* words =
          reinterpret_cast<std::uint32_t*>(args.scratch + item.get_group(0) * Probe::bytes);
      for (std::uint32_t i = 0; i < Probe::bytes / 4; ++i) {
        // Of magnitude near 1 and either sign, whether it is read as 16 or as 32 bits.
        words[i] = (i * 2654435761u & 0x807f807fu) | 0x3f003f00u;
      }
    }
  };

  static KernelInfo describe() { return Probe::describe(); }

  static Plan plan(const Request& request) {
    const Index groups = request.device.compute_units * kGroupsPerThread;
    const Args args{request.buffers.scratch.data};
    return {.scratch_bytes = groups * Probe::bytes,
            .setup = {launch<Scramble>(args, {groups, 1})},
            .launches = {launch<Peak>(args, {groups, 1})},
            .flops = groups * Probe::flops,
            .bytes = static_cast<double>(groups * Probe::bytes)};
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte*) {
    Probe::run(item, args.scratch + item.get_group(0) * Probe::bytes);
  }
};

template <class Tiles, class T>
struct MatrixProbe {
  static constexpr Shape tile = Tiles::Arch::template tile<T>;
  static constexpr Index bytes = 8192, kSteps = 10000;
  static constexpr double flops = 2.0 * 4 * tile.m * tile.n * tile.k * kSteps;

  static KernelInfo describe() {
    return {.name = "peak_matrix",
            .summary = "tile multiplications on registers alone",
            .op = "peak_matrix",
            .family = Tiles::Arch::family,
            .engine = Tiles::engine,
            .dtype = type_of<T>,
            .tile = tile};
  }

  JM_INLINE static void run(Item item, std::byte* memory) {
    const Tiles tiles(item, nullptr);
    typename Tiles::template Sum<SumOf<T>, tile.m, tile.n> sums[4];
    typename Tiles::template A<T, tile.m, tile.k> a[2];
    typename Tiles::template B<T, tile.k, tile.n, Layout::vnni> b[2];
    const auto* operands = reinterpret_cast<const T*>(memory);
    auto* results = reinterpret_cast<SumOf<T>*>(memory + bytes / 2);
    unrolled<2>([&](int i) JM_LAMBDA {
      tiles.load(a[i], in_global(operands + i * tile.m * tile.k), tile.k);
      tiles.load(b[i], in_global(operands + (2 + i) * tile.m * tile.k), tile.k);
    });
    unrolled<4>([&](int i)
                    JM_LAMBDA { tiles.load(sums[i], in_global(results + i * 256), tile.n); });
#pragma nounroll
    for (Index step = 0; step < kSteps; ++step) {
      unrolled<4>([&](int i) JM_LAMBDA { tiles.mad(sums[i], a[i / 2], b[i % 2]); });
    }
    unrolled<4>([&](int i)
                    JM_LAMBDA { tiles.store(sums[i], in_global(results + i * 256), tile.n); });
  }
};

// For bf16 it is of dot products.
template <class Isa, class T = float>
struct VectorProbe {
  static constexpr int kChains = Isa::rows * Isa::vectors;
  static constexpr Index bytes = 4096, kSteps = 1 << 17;
  static constexpr double flops = 2.0 * kChains * sizeof(Vector<float>) / sizeof(T) * kSteps;

  static KernelInfo describe() {
    return {.name = "peak_vector",
            .summary = "multiply-adds on registers alone",
            .op = "peak_vector",
            .family = Isa::family,
            .engine = "simd",
            .dtype = type_of<T>};
  }

  JM_INLINE static void run(Item, std::byte* memory) {
    auto* vectors = reinterpret_cast<Vector<float>*>(memory);
    const Vector<float> factor = vectors[kChains], term = vectors[kChains + 1];
    Vector<float> chains[kChains];
    unrolled<kChains>([&](int i) JM_LAMBDA { chains[i] = vectors[i]; });
#pragma unroll 4
    for (Index step = 0; step < kSteps; ++step) {
      unrolled<kChains>([&](int i) JM_LAMBDA {
        if constexpr (std::is_same_v<T, bf16>) {
          chains[i] = add_dot_of_pairs(chains[i], __builtin_bit_cast(Pairs, factor),
                                       __builtin_bit_cast(Pairs, term));
        } else {
          chains[i] = chains[i] * factor + term;
        }
      });
    }
    unrolled<kChains>([&](int i) JM_LAMBDA { vectors[i] = chains[i]; });
  }
};

template <class Isa>
struct MemoryProbe {
  // Together far more than the last-level cache.
  static constexpr Index bytes = 16 << 20;
  static constexpr double flops = 0;

  static KernelInfo describe() {
    return {.name = "peak_memory",
            .summary = "reads from main memory",
            .op = "peak_memory",
            .family = Isa::family,
            .engine = "simd",
            .dtype = Type::fp32};
  }

  JM_INLINE static void run(Item, std::byte* memory) {
    // One stream does not keep enough misses in flight.
    constexpr Index kStreams = 4, kLength = bytes / kStreams / 64;
    auto* lines = reinterpret_cast<Vector<std::uint32_t>*>(memory);
    Vector<std::uint32_t> total = 0;
    for (Index i = 0; i < kLength; ++i) {
      unrolled<kStreams>([&](int stream) JM_LAMBDA { total ^= lines[stream * kLength + i]; });
    }
    lines[0] = total;
  }
};

}  // namespace jm::cpu
