// Kernels that measure an NVIDIA card's ceilings: products on registers alone, and reading memory.
#pragma once

#include "arch/nvidia.hpp"
#include "core/entry.hpp"
#include "kernels/realign.hpp"
#include "tile/native.hpp"

namespace jm::nvidia {

// Of magnitude near 1 and either sign, as 16 or 32 bits. Zeros would draw less power than real
// data.
JM_INLINE std::uint32_t scrambled(std::uint32_t index) {
  const std::uint32_t mixed = index * 2654435761u;
  return ((mixed ^ mixed >> 15) * 2246822519u & 0x80ff80ffu) | 0x3f003f00u;
}

// Each work-item leaves its result in the scratch, so that the work cannot be optimised away.
template <class Probe>
struct Peak {
  struct Args {
    std::uint32_t* scratch;
  };
  static constexpr auto properties = syclex::properties{syclex::work_group_size<Probe::group_size>};

  struct Scramble {
    using Args = Peak::Args;
    static constexpr auto properties = syclex::properties{};

    JM_INLINE static void run(const Args& args, Item item, std::byte*) {
      args.scratch[item.get_global_id(0)] = scrambled(item.get_global_id(0));
    }
  };

  static KernelInfo describe() {
    KernelInfo info = Probe::describe();
    info.op = info.name;
    info.family = Nvidia::family;
    return info;
  }

  static Plan plan(const Request& request) {
    const Index groups = request.device.compute_units * Probe::groups_per_unit;
    const Index words = groups * Probe::group_size * Probe::words;
    const Args args{reinterpret_cast<std::uint32_t*>(request.buffers.scratch.data)};
    return {.scratch_bytes = 4 * words,
            .setup = {launch<Scramble>(args, {words / Probe::group_size, Probe::group_size})},
            .launches = {launch<Peak>(args, {groups, Probe::group_size, Probe::local_bytes})},
            .flops = groups * Probe::flops,
            .bytes = 4.0 * words};
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    std::uint32_t* own = args.scratch + item.get_group(0) * Probe::group_size * Probe::words;
    Probe::run(item, in_global(own).get_raw(), local);
  }
};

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

struct MemoryProbe {
  // 8 MB for each multiprocessor, whose share of L2 is under 1 MB.
  static constexpr int group_size = 256, groups_per_unit = 32, words = 256, local_bytes = 0;
  static constexpr double flops = 0;

  static KernelInfo describe() {
    return {.name = "peak_memory",
            .summary = "reads from main memory",
            .engine = "simd",
            .dtype = Type::fp32,
            .min_architecture = Nvidia::min_architecture};
  }

  JM_INLINE static void run(Item item, std::uint32_t* memory, std::byte*) {
    Word* own = reinterpret_cast<Word*>(memory) + item.get_local_id(0);
    Word total = 0;
#pragma unroll 8
    for (int i = 0; i < words / 4; ++i) total ^= own[i * group_size];
    *own = total;
  }
};

}  // namespace jm::nvidia
