// Attention on Hopper's own instructions: one persistent work-group on each multiprocessor.
//
// A producer has TMA fill a ring with keys and values. Each consumer warp-group takes
// 64 queries, and keeps their scores, weights and accumulators in registers. wgmma leaves the scores in the
// lanes in which it wants the weights, so those never move.
#pragma once

#include "arch/nvidia.hpp"
#include "core/entry.hpp"
#include "kernels/attention/hopper/consumer.hpp"
#include "kernels/attention/hopper/producer.hpp"
#include "kernels/attention/hopper/transpose_values.hpp"

namespace jm::attention::hopper {

// For one head size.
template <class Config>
struct Fused {
  using Args = hopper::Args;
  static constexpr auto properties =
      syclex::properties{syclex::max_linear_work_group_size<Config::group_size>};

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const int id = item.get_local_id(0), warp = uniform(id / kWarp), group = item.get_group(0);
    if (id == Config::consumer_warps * kWarp) prefetch_tensor_map(args.key_map);
    if (id == 0) Ring<Config>(local).create_barriers(1);
    publish_barriers();
    // In FP8 the launch ahead only transposes the values, and has itself waited. The producer waits.
    if constexpr (Config::is_fp8) {
      JM_PTX("griddepcontrol.launch_dependents;" :: : "memory");
    } else {
      StartsEarly::wait_for_launch_ahead();
    }

    if (warp >= Config::consumer_warps) {
      shrink_registers<Config::producer_registers>();
      if (warp == Config::consumer_warps && elect_one()) Producer<Config>(args, local).run(group);
    } else {
      grow_registers<Config::consumer_registers>();
      Consumer<Config>(args, warp, local).run(group);
    }
  }

  static Plan plan(const Request& request) {
    constexpr Index kMapBytes = 128, kMapsBytes = 1024;  // the scratch starts with two maps
    const Problem& problem = request.problem;
    // The rounds that the fewest jobs need have room for more jobs, which are then shorter.
    const Index strips = ceil_div(problem.m, kStrip), units = request.device.compute_units;
    const Index rounds = ceil_div(problem.batch * ceil_div(strips, Config::consumers), units);
    const Index per_head = std::min(strips, rounds * units / problem.batch);

    std::byte* scratch = request.buffers.scratch.data;
    const nvidia::Jobs jobs(problem.batch, strips, per_head, 2 * problem.n * Config::head_bytes);
    Args args{nvidia::Args::of(request, jobs)};
    args.groups = std::min<Index>(args.jobs.count(), units);
    args.key_map = scratch;
    args.value_map = scratch + kMapBytes;
    args.transposed_values = scratch + kMapsBytes;

    Plan plan{.blocking = {{"wg_m", ceil_div(strips, per_head) * kStrip},
                           {"wg_n", Config::keys},
                           {"early", request.knob("early")}},
              .scratch_bytes = kMapsBytes,
              .tensor_maps = {map_of(problem, args.k, args.key_map)}};
    if constexpr (Config::is_fp8) {
      const Index panels = round_up(problem.n, Config::keys) / kRowBytes;
      plan.scratch_bytes += problem.b_batch * panels * Config::transposed_panel_bytes;
      plan.launches = {TransposeValues<Config::head_size>::of(args, panels, scratch + kMapsBytes)};
    } else {
      plan.tensor_maps.push_back(map_of(problem, args.v, args.value_map));
    }
    plan.launches.push_back(
        launch<Fused>(args, {args.groups, Config::group_size, Config::local_bytes}));
    for (Launch& launch : plan.launches) launch.cuda.starts_early = request.knob("early");
    return plan;
  }

 private:
  static TensorMap map_of(const Problem& problem, const void* source, const void* target) {
    return {.target = reinterpret_cast<std::uintptr_t>(target),
            .source = reinterpret_cast<std::uintptr_t>(source),
            .element_bytes = sizeof(typename Config::T),
            .extents = {Config::head_size, problem.n, problem.b_batch},
            .box = {Config::panel_columns, Config::keys, 1},
            .stride_bytes = {Config::head_bytes, problem.n * Config::head_bytes}};
  }
};

template <class T, Sizes small, Sizes large>
struct Attention {
  static KernelInfo describe() {
    // FP8 takes a step's scores in halves.
    constexpr int kWidth = small.keys * sizeof(T) / 2, kDepth = kInstructionBytes / sizeof(T);
    return as_attention({.name = "attention_hopper",
                         .summary = "wgmma fed by TMA; the scores become weights in registers",
                         .family = Nvidia::family,
                         .engine = "native",
                         .dtype = type_of<T>,
                         .tile = {kInstructionRows, kWidth, kDepth},
                         .sub_group_block = {kWarpRows, small.keys, kDepth},
                         .knobs = {{"early", 1, {0, 1}}},
                         .min_architecture = 90,
                         .max_architecture = 90,
                         .entry = entry_name<Fused<Config<T, small>>>(),
                         .caveat = is_fp8<T> ? kFp8Caveat : ""});
  }

  static Plan plan(const Request& asked) {
    Request request = asked;
    if (auto refusal = nvidia::restate_or_refuse(request.problem)) return *refusal;
    if (auto refusal = request.refuse_unless_among("early", {0, 1})) return *refusal;
    return request.problem.k == small.head_size ? Fused<Config<T, small>>::plan(request)
                                                : Fused<Config<T, large>>::plan(request);
  }
};

}  // namespace jm::attention::hopper
