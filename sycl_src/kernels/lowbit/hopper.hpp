// Low-bit weights through wgmma: warp-groups that decode take the producer's place.
//
// They take the steps in turn. A work-item decodes one column into the stage, swizzled as packed B
// would be, while its next step's weights are on their way. The consumers are the usual ones.
#pragma once

#include "kernels/gemm/hopper/plan.hpp"
#include "kernels/lowbit/gpu/ptx_pairs.hpp"

namespace jm::hopper {

using LowBitConfig =
    Config<bf16, Sizes{.consumers = 2, .width = kWarpGroup, .slots = 2, .held = 0, .decoders = 2}>;

struct LowBit : Gemm<LowBitConfig> {
  static constexpr Shape block = Config::block;
  static constexpr int kPanel = lowbit::gpu::kPanel, kSteps = block.k / lowbit::kStep;

  static constexpr Index kBand = 16;  // blocks

  struct Args : hopper::Args {
    lowbit::Packed packed;
  };

  static KernelInfo describe() {
    KernelInfo info = describe_as<bf16, LowBit>(
        "hopper_lowbit", "wgmma on packed weights, which other warps decode into shared memory",
        {});
    info.weights = lowbit::BlockFormats::ids();
    return info;
  }

  static Plan plan(const Request& request) {
    const Problem& problem = request.problem;
    const Index down = ceil_div(problem.m, block.m), across = ceil_div(problem.n, block.n);
    if (auto refusal = refuse_unless_plannable(request, double(problem.batch) * down * across)) {
      return *refusal;
    }
    Plan plan{.blocking = {{"wg_m", block.m}, {"wg_n", block.n}}, .weights_bytes = kMapBytes};
    Args args{{request.gemm_args()}};
    args.schedule = Schedule(problem.batch, down, across, ceil_div(problem.k, block.k),
                             std::min(down, kBand), 1, request.device.compute_units);
    args.packed =
        lowbit::pack_weights(plan, request, problem.weights, {.width = kPanel, .k_unit = block.k});
    map_a<bf16>(request, {.block = block}, args, plan);
    plan.launches.push_back(
        launch<LowBit>(args, {args.schedule.clusters, Config::group_size, Config::local_bytes}));
    start_early_if_wanted(request, plan);
    return plan;
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const int group = item.get_group(0), warp = start(args, item, local);
    if (warp < Config::consumer_warps) {
      Consumer<Config>(args, group, warp, local).run_whole_blocks();
      return;
    }
    Ring<Config> ring(local);
    int step = warp / 4 - Config::consumers;
    for (int i = 0; i < step; ++i) ring.advance();
    for (int turn = 0;; ++turn) {
      const Work work = args.schedule.work_of<false>(group, turn);
      lowbit::BlockFormats::with(args.packed.format, [&]<class F>(F) JM_LAMBDA {
        decode<F>(args, args.schedule.position_of(work.job, 0), warp % 4, step, ring);
      });
      if (work.is_last) break;
      step -= work.steps;
    }
  }

 private:
  // Fills this warp-group's stages of one block, from `step` on.
  template <class F>
  JM_INLINE static void decode(const Args& args, Position at, int warp, int& step,
                               Ring<Config>& ring) {
    const lowbit::Packed& packed = args.packed;
    const int steps = args.schedule.steps.value();
    const unsigned own = lane();
    // Columns beyond N repeat the last panel, and their accumulators are dropped.
    const Index panel = (args.b.batch_stride ? at.matrix * packed.panels : 0) +
                        sycl::min(at.across * (block.n / kPanel) + warp, int(packed.panels) - 1);
    lowbit::gpu::LaneStep<F> next[kSteps];
    const auto fetch = [&](int wanted) JM_LAMBDA {
      const int first = sycl::min(wanted, steps - 1) * kSteps;
      unrolled<kSteps>([&](int i) JM_LAMBDA {
        next[i] = lowbit::gpu::StepAddress<F>(packed, panel, first + i, own).load();
      });
    };

    fetch(step);
#pragma nounroll
    for (; step < steps; step += Config::decoders) {
      const lowbit::gpu::LaneStep<F> current[] = {next[0], next[1]};
      fetch(step + Config::decoders);
      ring.wait_until_freed();
      if (warp == 0 && elect_one()) copy_a<Config>(args, ring, at, step, 0);
      const LocalAddress column = ring.b() + (warp * kWarp + own) * kRowBytes + own % 8 * 16;
      unrolled<kSteps>([&](int i) JM_LAMBDA {
        std::uint32_t pairs[lowbit::kPairs];
        lowbit::gpu::decode_pairs(current[i], pairs);
        unrolled<4>([&](int j) JM_LAMBDA { store_word(column ^ (4 * i + j) * 16, pairs + 4 * j); });
      });
      order_products_after_stores();
      sync_warp();
      ring.filled().arrive_in(0, own == 0);
      unrolled<Config::decoders>([&](int) JM_LAMBDA { ring.advance(); });
    }
  }
};

}  // namespace jm::hopper
