// The sizes of one Hopper attention kernel, and what it is given.
//
// Stage i of a job holds the keys of step i and the values of step i - 1, since their products
// follow each other. Everything lies in panels: rows of 128 bytes, in wgmma's swizzle.
#pragma once

#include "kernels/attention/nvidia/args.hpp"
#include "ptx/ring.hpp"
#include "ptx/tma.hpp"

namespace jm::attention::hopper {

using namespace ptx;

constexpr int kStrip = kInstructionRows;  // the queries of one consumer

struct Sizes {
  int head_size;
  int consumers;  // warp-groups, as many as the registers allow
  int keys;       // in a step
};

template <class T_, Sizes sizes>
struct Config {
  using T = T_;
  static constexpr int head_size = sizes.head_size, consumers = sizes.consumers, keys = sizes.keys;
  static constexpr bool is_fp8 = sizeof(T) == 1;
  // A score's exponential then takes twice as long as its share of both products.
  static constexpr bool is_short_of_exponentials = is_fp8 && head_size == 64;
  static constexpr int consumer_warps = consumers * kWarpGroup / kWarp;
  static constexpr int group_size = (consumers + 1) * kWarpGroup;
  static constexpr int producer_registers = consumers == 2 ? 24 : 32;
  static constexpr int consumer_registers =
      consumer_registers_beside(producer_registers, consumers);

  // A panel has a row for each query or key. An FP8 head of 64 fills half of it.
  static constexpr int head_bytes = head_size * sizeof(T), panels = ceil_div(head_bytes, kRowBytes);
  static constexpr int panel_columns = kRowBytes / sizeof(T);
  static constexpr int query_panel_bytes = kStrip * kRowBytes, key_panel_bytes = keys * kRowBytes;
  // FP8 values are transposed, to a row for each of their columns, and eight rows of ones follow.
  static constexpr int transposed_panel_bytes = (head_size + 8) * kRowBytes;

  // Shared memory: the stages, each consumer's queries, and two barriers for each stage. To the
  // ring, the keys are A and the values are B.
  static constexpr int a_bytes = panels * key_panel_bytes;
  static constexpr int b_bytes = is_fp8 ? keys / kRowBytes * transposed_panel_bytes : a_bytes;
  static constexpr int stage_bytes = a_bytes + b_bytes, strip_bytes = panels * query_panel_bytes;
  static constexpr int stages =
      (kSharedBytes - consumers * strip_bytes) / (stage_bytes + 2 * Barrier::kBytes);
  static constexpr int queries_offset = stages * stage_bytes;
  static constexpr int barriers_offset = queries_offset + consumers * strip_bytes;
  static constexpr int local_bytes = barriers_offset + stages * 2 * Barrier::kBytes;
  static_assert(stages >= 3, "the consumers can be two stages apart while a third is filled");
};

struct Args : nvidia::Args {
  int groups;
  const void *key_map, *value_map;
  const std::byte* transposed_values;

  // Work-groups take jobs in turn, forwards and then backwards, which evens out their lengths.
  template <class Visit>
  JM_INLINE void for_jobs_of(int group, Visit visit) const {
#pragma nounroll
    for (int first = 0; first + group < jobs.count(); first += groups) {
      visit(jobs[first + group]);
      group = groups - 1 - group;
    }
  }
};

}  // namespace jm::attention::hopper
