// Hopper's two kernels: one for problems that have blocks enough to fill the card, and stream-K.
#pragma once

#include "kernels/gemm/hopper/plan.hpp"

namespace jm::hopper {

// `main` is the block for large problems.
template <class T, Sizes main, Sizes... others>
struct Persistent {
  static constexpr Choice kBuilt[] = {Choice::of<Config<CompiledAs<T>, main>>(),
                                      Choice::of<Config<CompiledAs<T>, others>>()...};

  static KernelInfo describe() {
    return describe_as<T, Gemm<Config<CompiledAs<T>, main>>>(
        "hopper", "wgmma fed by TMA; persistent, and writes C while it multiplies",
        {block_knob("wg_m", kBuilt, &Shape::m),
         block_knob("wg_n", kBuilt, &Shape::n),
         {"cluster", 0, {0, 1, 2}},
         {"band", 2048, {512, 1024, 2048, 4096}},
         {"lead", 3, {0, 1, 2, 3}},
         {"ragged", 1, {0, 1}}});
  }

  static Plan plan(const Request& request) {
    const Problem& problem = request.problem;
    if (auto refusal = request.refuse_unless_among("cluster", {0, 1, 2})) return *refusal;
    if (auto refusal = request.refuse_unless_multiple("band", 64, 1 << 20)) return *refusal;
    if (auto refusal = request.refuse_unless_among("lead", {0, 1, 2, 3})) return *refusal;
    if (auto refusal = request.refuse_unless_among("ragged", {0, 1})) return *refusal;
    std::optional<Choice> choice = choose(request, kBuilt);
    if (!choice) return refuse_block(kBuilt);

    const auto [m, n, k] = choice->block;
    const Index down = ceil_div(problem.m, m * choice->cluster), across = ceil_div(problem.n, n);
    const Index steps = ceil_div(problem.k, k);
    if (auto refusal = refuse_unless_plannable(request, double(problem.batch) * down * across)) {
      return *refusal;
    }

    Args args{request.gemm_args()};
    const Index band = std::clamp<Index>(request.knob("band") / m / choice->cluster, 1, down);
    args.schedule = Schedule(problem.batch, down, across, steps, band, choice->cluster,
                             request.device.compute_units);
    args.lead = std::min(request.knob("lead"), steps);
    const bool is_ragged = problem.n % 8 || can_share_copy<Stored<T>>(problem, choice->block);
    if (request.knob("ragged") && is_ragged && args.schedule.jobs == args.schedule.clusters) {
      choice = ragged_twin(*choice, kBuilt);
    }
    const Blocking blocking{{"wg_m", m},
                            {"wg_n", n},
                            {"cluster", choice->cluster},
                            {"band", request.knob("band")},
                            {"lead", request.knob("lead")},
                            {"ragged", request.knob("ragged")}};
    return complete<T>({.blocking = blocking}, args, request, *choice);
  }
};

// `skinny` is the block for a few rows.
template <class T, Sizes square, Sizes skinny>
struct StreamK {
  static constexpr Index kMostSkinnyRows = 16;
  static constexpr Index kFewestSlices = 8;  // in a share
  static constexpr Index kSlicesWorthSaving = 48;
  static constexpr Index kUnitsPerBlockAtLeast = 3;

  static KernelInfo describe() {
    return describe_as<T, Gemm<Config<CompiledAs<T>, square>>>(
        "hopper_stream_k", "the same with small blocks, whose K all multiprocessors share evenly",
        {{"stream_k", 1, {0, 1}}});
  }

  static Plan plan(const Request& request) {
    return request.problem.m <= kMostSkinnyRows ? plan_for<Config<CompiledAs<T>, skinny>>(request)
                                                : plan_for<Config<CompiledAs<T>, square>>(request);
  }

 private:
  template <class Small>
  static Plan plan_for(const Request& request) {
    const Problem& problem = request.problem;
    const auto [m, n, k] = Small::block;
    const Index down = ceil_div(problem.m, m), across = ceil_div(problem.n, n);
    const Index steps = ceil_div(problem.k, k), units = request.device.compute_units;
    if (auto refusal = request.refuse_unless_among("stream_k", {0, 1})) return *refusal;
    if (auto refusal =
            refuse_unless_plannable(request, double(problem.batch) * down * across * steps)) {
      return *refusal;
    }

    Args args{request.gemm_args()};
    args.schedule = Schedule(problem.batch, down, across, steps, down, 1, units);
    const Index even = std::max(ceil_div(args.schedule.jobs * steps, units),
                                std::min(kFewestSlices / Small::slices, steps));
    // Summing the parts takes microseconds. Nor does it help where memory is the limit, as it is
    // once a third of the multiprocessors have a block.
    const bool pays = (steps - even) * Small::slices >= kSlicesWorthSaving &&
                      args.schedule.jobs * kUnitsPerBlockAtLeast <= units;
    const bool shares = request.knob("stream_k") && (pays || request.is_fixed("stream_k"));
    args.schedule.share_steps(shares ? even : round_up(even, steps));

    const Index groups = args.schedule.clusters;
    const Index ticket_bytes = Parts::ticket_bytes(groups, Small::consumer_warps);
    std::byte* scratch = request.buffers.scratch.data;
    args.parts = {reinterpret_cast<unsigned*>(scratch), scratch + ticket_bytes};
    return complete<T>(
        {.blocking = {{"stream_k", shares}},
         .scratch_bytes = ticket_bytes + Parts::accumulator_bytes(groups, Small::block)},
        args, request, Choice::of<Small>());
  }
};

}  // namespace jm::hopper
