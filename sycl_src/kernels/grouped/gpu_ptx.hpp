// Grouped GEMM with bf16 weights on NVIDIA: rung 7's loop, on a strip of one group's rows.
#pragma once

#include "kernels/gemm/stream_k/ptx.hpp"
#include "kernels/grouped/groups.hpp"

namespace jm::grouped {

struct WithPtx {
  using Loop = stream_k::Pipelined<ladder::Sizes{{64, 128, 64}, 32, 64}, 4>;
  using Config = Loop::Config;
  static constexpr Shape block = Config::block;

  struct Args : GemmArgs {
    Groups groups;
    unsigned across;
    int steps;
  };
  static constexpr auto properties = ladder::Rung<Config>::properties;

  static KernelInfo describe() {
    KernelInfo info = as_grouped(ladder::Rung<Config>::describe_as(
        "grouped_ptx", "each group's rows by its own B, through a ring of asynchronous copies",
        Role::candidate));
    info.weights = {Weights::plain};
    info.resizing = Resizing::none;
    return info;
  }

  static Plan plan(const Request& request) {
    if (auto refusal = stream_k::refuse_unless_countable(request, 0)) return *refusal;
    if (auto refusal = request.refuse_unless_it_fits(Loop::local_bytes)) return *refusal;
    Args args{request.gemm_args(), Groups::of(request, block.m)};
    args.across = ceil_div(args.n, block.n);
    args.steps = ceil_div(args.k, block.k);
    Plan plan{.blocking = {{"wg_m", block.m}, {"wg_n", block.n}}};
    stream_k::PackedB<Config>(request.problem, block).pack(plan, request, args);
    stream_k::make_a_readable<bf16>(plan, request, args, block);
    plan.launches.push_back(launch<WithPtx>(
        args, {args.groups.slots(args.m) * args.across, Config::group_size, Loop::local_bytes}));
    return plan;
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const unsigned id = item.get_group(0);
    const Strip rows = args.groups.strip_in(id / args.across);
    if (rows.top == rows.end) return;
    stream_k::Stretch<Config> stretch(args, item);
    stretch.matrix = 0;
    stretch.top = rows.top;
    stretch.bottom = rows.end;
    stretch.left = id % args.across * block.n;
    stretch.take(args, rows.group, 0, args.steps);

    const Config::Tiles tiles(item, args.watch);
    ladder::Accumulators<Config> acc(tiles);
    Loop::multiply(acc, tiles, stretch, item, local);
    acc.store({args, stretch, item, local});
  }
};

}  // namespace jm::grouped
