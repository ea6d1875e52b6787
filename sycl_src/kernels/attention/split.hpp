// Decode has too few queries to fill a device, so its keys are split among tasks as well.
//
// A task attends to its part of the keys alone. A second launch then averages the parts' results by
// their total weights, in a fixed order, so that the bits repeat.
#pragma once

#include "core/entry.hpp"
#include "kernels/attention/mask.hpp"
#include "kernels/attention/softmax.hpp"
#include "kernels/common/buffers.hpp"

namespace jm::attention {

// A block of queries, and the keys that they go through.
struct Task {
  Index matrix, top, part, first_key;
};

struct SplitArgs : MaskedArgs {
  static constexpr int kKeys = 32;  // in a step

  // A part's RunningSoftmax at its end.
  struct Weight {
    float reference, total;
  };

  unsigned block_queries, blocks, parts, steps;  // a part has that many steps
  int first_key;
  float* results;   // (matrices, queries, parts, head_size); the output itself if there is one part
  Weight* weights;  // (matrices, queries, parts)

  JM_INLINE Index tasks() const { return matrices * parts * blocks; }

  // Neighbours share their keys.
  JM_INLINE Task task_at(unsigned id) const {
    const unsigned part = id / blocks % parts;
    return {id / blocks / parts, id % blocks * block_queries, part,
            first_key + Index{part} * steps * kKeys};
  }

  JM_INLINE Index place_of(const Task& task, int row) const {
    return (task.matrix * queries + task.top + row) * parts + task.part;
  }

  // A query may see none of a part's keys.
  JM_INLINE static float share_of(float total) { return total == 0 ? 0 : 1 / total; }

  static Knob knob() { return {"split_k", 0, {1, 2, 4, 8, 16, 32, 64}}; }

  // Unless the knob says how many parts, they make up to `wanted_tasks`.
  std::optional<Plan> split_or_refuse(const Request& request, Plan& plan, int queries_in_block,
                                      Index wanted_tasks) {
    // Fewer steps would not pay for the result that a part writes.
    constexpr Index kLeastSteps = 4, kMostParts = 1024;
    block_queries = queries_in_block;
    blocks = ceil_div(queries, block_queries);
    const Keys seen = mask.seen_by_any(0, queries - 1);
    const Index all_steps = ceil_div(seen.end - seen.first, kKeys);
    Index wanted = request.knob("split_k");
    if (wanted == 0 && !request.is_fixed("split_k")) {
      wanted = std::min({std::max<Index>(1, wanted_tasks / (matrices * blocks)),
                         ceil_div(all_steps, kLeastSteps), kMostParts});
    } else if (auto refusal = request.refuse_unless_multiple("split_k", 1, kMostParts)) {
      return refusal;
    }
    first_key = seen.first;
    steps = ceil_div(all_steps, wanted);
    parts = ceil_div(all_steps, steps);
    plan.blocking["split_k"] = parts;
    weights = take_scratch<Weight>(plan, request, matrices * queries * parts);
    results = parts == 1
                  ? out
                  : take_scratch<float>(plan, request, matrices * queries * parts * head_size);
    return std::nullopt;
  }
};

// A work-item takes one element of the output.
struct MergeParts {
  static constexpr int kGroupSize = 32;  // which divides every head size that is split

  using Args = SplitArgs;
  static constexpr auto properties = syclex::properties{};

  static void add_to(Plan& plan, const Args& args) {
    const Index groups = args.matrices * args.queries * args.head_size / kGroupSize;
    if (args.parts > 1) plan.launches.push_back(launch<MergeParts>(args, {groups, kGroupSize}));
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte*) {
    const unsigned across = args.head_size / kGroupSize, group = item.get_group(0);
    const Index query = group / across, d = group % across * kGroupSize + item.get_local_id(0);
    const Args::Weight* weights = args.weights + query * args.parts;
    const float* results = args.results + query * args.parts * args.head_size + d;

    float reference = weights[0].reference;
#pragma unroll 8
    for (unsigned part = 1; part < args.parts; ++part) {
      reference = larger(reference, weights[part].reference);
    }
    float total = 0, sum = 0;
#pragma unroll 8
    for (unsigned part = 0; part < args.parts; ++part) {
      const auto [own, own_total] = weights[part];
      const float weight = own_total * HardwareExp2::of(own - reference, args.log2_scale);
      total += weight;
      sum += weight * results[part * args.head_size];
    }
    args.out[query * args.head_size + d] = sum / total;
  }
};

}  // namespace jm::attention
