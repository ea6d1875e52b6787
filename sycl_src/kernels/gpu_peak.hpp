// The frame of the kernels that measure a GPU's ceilings, and the probes that suit any GPU.
#pragma once

#include "core/entry.hpp"
#include "tile/vocabulary.hpp"

namespace jm::gpu {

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
  static constexpr auto properties = [] {
    if constexpr (requires { Probe::properties; }) {
      return Probe::properties;
    } else {
      return syclex::properties{syclex::work_group_size<Probe::group_size>};
    }
  }();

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

// A work-group reads 256 KB. There must be enough of them for the whole to dwarf the caches.
template <class Arch, int groups>
struct MemoryProbe {
  static constexpr int group_size = 256, groups_per_unit = groups, words = 256, local_bytes = 0;
  static constexpr double flops = 0;

  static KernelInfo describe() {
    return {.name = "peak_memory",
            .summary = "reads from main memory",
            .family = Arch::family,
            .engine = "simd",
            .dtype = Type::fp32,
            .min_architecture = Arch::min_architecture};
  }

  JM_INLINE static void run(Item item, std::uint32_t* memory, std::byte*) {
    using Word = Vector<std::uint32_t, 4>;
    Word* own = reinterpret_cast<Word*>(memory) + item.get_local_id(0);
    Word total = 0;
#pragma unroll 8
    for (int i = 0; i < words / 4; ++i) total ^= own[i * group_size];
    *own = total;
  }
};

template <class Arch>
struct VectorProbe {
  static constexpr int group_size = 256, groups_per_unit = 8, words = 10, local_bytes = 0;
  static constexpr int kSteps = 4096, kChains = words - 2;
  static constexpr double flops = 2.0 * kChains * kSteps * group_size;

  static KernelInfo describe() {
    return {.name = "peak_vector",
            .summary = "multiply-adds on registers alone",
            .family = Arch::family,
            .engine = "simd",
            .dtype = Type::fp32,
            .min_architecture = Arch::min_architecture};
  }

  JM_INLINE static void run(Item item, std::uint32_t* memory, std::byte*) {
    float* own = reinterpret_cast<float*>(memory) + item.get_local_id(0);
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

}  // namespace jm::gpu
