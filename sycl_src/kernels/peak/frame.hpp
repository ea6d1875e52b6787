// The frame of every kernel that measures a ceiling. A probe for one unit goes inside it, and has
//
//   group_size, groups_per_unit   its work-groups, and how many of them each compute unit gets
//   words                         of scratch for each work-item, which the frame fills with noise
//   flops                         of one work-group
//   describe(), run(place)
//
// A probe leaves a result in its scratch, so that its work cannot be optimised away.
#pragma once

#include "core/entry.hpp"
#include "tile/vocabulary.hpp"

namespace jm::peak {

struct Probe {
  static constexpr int local_bytes = 0;
  static constexpr double flops = 0;
};

// Where one work-group of a probe runs.
struct Place {
  Item item;
  std::uint32_t* scratch;
  std::byte* local;
  EmulatorState* watch;
};

// Of magnitude near 1 and either sign, as 16 or 32 bits. Zeros would draw less power than real
// data, and on a CPU untouched pages would all be one page.
JM_INLINE std::uint32_t noise(std::uint32_t index) {
  constexpr std::uint32_t kSignsAndMantissas = 0x80ff80ff, kOneHalf = 0x3f003f00;
  const std::uint32_t mixed = index * 2654435761u;
  return ((mixed ^ mixed >> 15) * 2246822519u & kSignsAndMantissas) | kOneHalf;
}

// These are both the name and the `op` of a probe.
constexpr const char *kMatrix = "peak_matrix", *kVector = "peak_vector", *kMemory = "peak_memory";
constexpr const char* kLaunch = "peak_launch";

template <class Tiles, class T>
KernelInfo describe_tile_probe() {
  return {.name = kMatrix,
          .summary = "tile multiplications on registers alone",
          .family = Tiles::Arch::family,
          .engine = Tiles::engine,
          .dtype = type_of<T>,
          .tile = Tiles::Arch::template tile<T>,
          .min_architecture = Tiles::Arch::min_architecture};
}

inline KernelInfo describe_vector_probe(const char* family, Type type = Type::fp32) {
  return {.name = kVector,
          .summary = "multiply-adds on registers alone",
          .family = family,
          .engine = "simd",
          .dtype = type};
}

inline KernelInfo describe_memory_probe(const char* family) {
  return {.name = kMemory,
          .summary = "reads from main memory",
          .family = family,
          .engine = "simd",
          .dtype = Type::fp32};
}

// Its time is what a launch costs, with a work-group for each compute unit.
template <class Arch>
struct EmptyProbe : Probe {
  static constexpr int group_size = 1, groups_per_unit = 1, words = 0;

  static KernelInfo describe() {
    return {.name = kLaunch,
            .summary = "a launch that does nothing",
            .family = Arch::family,
            .engine = "simd",
            .dtype = Type::fp32};
  }

  JM_INLINE static void run(Place) {}
};

struct Args {
  std::uint32_t* scratch;
  Index words;  // of a work-item
  EmulatorState* watch;
};

// It has the probe's own grid, so that each core first touches the memory that it will read.
struct FillWithNoise {
  using Args = peak::Args;
  static constexpr auto properties = syclex::properties{};

  JM_INLINE static void run(const Args& args, Item item, std::byte*) {
    const Index size = item.get_local_range(0), first = item.get_group(0) * size * args.words;
    for (Index i = item.get_local_id(0); i < size * args.words; i += size) {
      args.scratch[first + i] = noise(first + i);
    }
  }
};

template <class Probe>
struct Peak {
  using Args = peak::Args;
  static constexpr auto properties = [] {
    if constexpr (requires { Probe::properties; }) {
      return Probe::properties;
    } else {
      return syclex::properties{syclex::work_group_size<Probe::group_size>};
    }
  }();

  static KernelInfo describe() {
    KernelInfo info = Probe::describe();
    info.op = info.name;
    return info;
  }

  static Plan plan(const Request& request) {
    const Index groups = request.device.compute_units * Probe::groups_per_unit;
    const Index bytes = groups * Probe::group_size * Probe::words * sizeof(std::uint32_t);
    const Args args{reinterpret_cast<std::uint32_t*>(request.buffers.scratch.data), Probe::words,
                    request.watch};
    return {.scratch_bytes = bytes,
            .setup = {launch<FillWithNoise>(args, {groups, Probe::group_size})},
            .launches = {launch<Peak>(args, {groups, Probe::group_size, Probe::local_bytes})},
            .flops = groups * Probe::flops,
            .bytes = static_cast<double>(bytes)};
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    std::uint32_t* own = args.scratch + item.get_group(0) * Probe::group_size * Probe::words;
    Probe::run(Place{item, in_global(own).get_raw(), local, args.watch});
  }
};

}  // namespace jm::peak
