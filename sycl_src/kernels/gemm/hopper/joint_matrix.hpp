// joint_matrix fed by TMA: Hopper's producer and ring, with rung 7's warps as the consumers.
//
// The warps issue no copies and meet at no barrier, and the next block's first steps arrive while
// they write the last one. The ring's swizzle is the very one that rung 6 reads with ldmatrix.
#pragma once

#include "kernels/gemm/hopper/plan.hpp"
#include "kernels/gemm/ladder/6_ldmatrix.hpp"

namespace jm {

// Without wgmma, the assembler moves registers between warp-groups only if it is told how many
// work-groups share a multiprocessor. No kernel property says that, but an attribute does.
template <class Kernel>
  requires(Kernel::is_alone_on_its_unit)
struct Entry<Kernel> {
  typename Kernel::Args args;
  syclex::work_group_memory<char[]> local;

  [[intel::max_work_group_size(1, 1, Kernel::Config::group_size)]] [[intel::min_work_groups_per_cu(
      1)]] JM_INLINE void
  operator()(Item item) const {
#ifdef __SYCL_DEVICE_ONLY__
    Kernel::run(args, item, reinterpret_cast<std::byte*>(&local[0]));
#endif
  }
};

}  // namespace jm

namespace jm::hopper {

struct JointMatrixGemm : Gemm<Config<bf16, Sizes{.consumers = 2, .width = 256, .slots = 2}>> {
  static constexpr bool is_alone_on_its_unit = true;
  static constexpr Shape block = Config::block;
  using Warps = ladder::Config<NativeTiles<Nvidia>, bf16, ladder::Sizes{block, 64, 64}, ptx::Math>;
  using Stage = ladder::SwizzledStage<Warps>;
  static_assert(Warps::sub_groups == Config::consumer_warps &&
                    Stage::bytes == Config::stage_bytes &&
                    ladder::Staging<Warps>::bytes <= Config::slots_bytes,
                "the two agree on shared memory");

  static KernelInfo describe() {
    KernelInfo info = describe_as<bf16, JointMatrixGemm>(
        "hopper_joint_matrix", "joint_matrix fed by TMA and ldmatrix; persistent", {});
    info.engine = Warps::Tiles::engine;
    info.tile = Warps::tile;
    info.sub_group_block = Warps::part;
    return info;
  }

  static Plan plan(const Request& request) {
    constexpr Index kBandRows = 2048;
    const Problem& problem = request.problem;
    const Index down = ceil_div(problem.m, block.m), across = ceil_div(problem.n, block.n);
    if (auto refusal = refuse_unless_plannable(request, double(problem.batch) * down * across)) {
      return *refusal;
    }
    Args args{request.gemm_args()};
    args.schedule = Schedule(problem.batch, down, across, ceil_div(problem.k, block.k),
                             std::min(down, kBandRows / block.m), 1, request.device.compute_units);
    return complete<bf16>({.blocking = {{"wg_m", block.m}, {"wg_n", block.n}}}, args, request,
                          Choice::of<Config, JointMatrixGemm>());
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const int group = item.get_group(0), warp = start(args, item, local, kWarp);
    if (warp >= Config::consumer_warps) return run_producer(args, group, warp, local);
    grow_registers<Config::consumer_registers>();
    const Warps::Tiles tiles(item, args.watch);
    const Schedule& schedule = args.schedule;
    Ring<Config> ring(local);
#pragma nounroll
    for (int turn = 0;; ++turn) {
      const Work work = schedule.work_of<false>(group, turn);
      const Position at = schedule.position_of(work.job, 0);
      ladder::BlockOfC<Warps> place(args, item);
      place.matrix = at.matrix;
      place.top = at.down * block.m;
      place.left = at.across * block.n;

      ladder::Accumulators<Warps> acc(tiles);
      ladder::OperandTiles<Warps> operands[2];
      const auto load = [&](int depth) JM_LAMBDA {
        if (depth == 0) ring.wait_until_filled();
        Stage(local, ring.stage(), place, item).load(operands[depth % 2], tiles, depth);
      };
      load(0);
#pragma nounroll
      for (int left = work.steps; left > 0; --left) {
        unrolled<Stage::depth>([&](int depth) JM_LAMBDA {
          const int next = (depth + 1) % Stage::depth;
          if (next == 0) ring.advance();
          if (next > 0 || left > 1) load(next);
          acc.add_product(operands[depth % 2]);
        });
        ring.free_previous_by_lane();
      }
      acc.store({args, place, item, local + Config::slots_offset});
      if (work.is_last) return;
    }
  }
};

}  // namespace jm::hopper
