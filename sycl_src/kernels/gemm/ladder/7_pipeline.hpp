// Rung 7: a ring of stages, filled by asynchronous copies. NVIDIA only.
//
// The copies pass through no register, so several steps can be in flight, and the registers that
// they free hold a second set of tiles: the next depth loads while this one is multiplied. A step's
// barrier comes before its last product, which so covers the first loads from the next stage.
#pragma once

#include "kernels/gemm/ladder/6_ldmatrix.hpp"

namespace jm::ladder {

template <class Config>
struct Pipeline : Rung<Config> {
  using Stage = SwizzledStage<Config>;
  static constexpr int kDepth = Stage::depth;
  static_assert(kDepth % 2 == 0, "the two sets of tiles take turns");

  template <Shape size>
  using WithSubGroupBlock = Pipeline<typename Config::template WithPart<size>>;

  static KernelInfo describe() {
    KernelInfo info = Rung<Config>::describe_as(
        "ladder7_pipeline_ptx", "adds a ring of stages, filled by asynchronous copies",
        Role::candidate);
    info.knobs = {{"stages", 3, {2, 3, 4}}};
    return info;
  }

  static Plan plan(const Request& request) {
    if (auto refusal = request.refuse_unless_among("stages", {2, 3, 4})) return *refusal;
    Index stages = request.knob("stages");
    if (!request.is_fixed("stages")) {
      stages = std::clamp<Index>(request.device.local_bytes / Stage::bytes, 2, stages);
    }
    Plan plan =
        Rung<Config>::template plan_for<Pipeline>(request, Stage::local_bytes(stages), stages);
    plan.blocking["stages"] = stages;
    return plan;
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const typename Config::Tiles tiles(item, args.watch);
    const Place<Config> place(args, item);
    Accumulators<Config> acc(tiles);
    multiply<4>(acc, tiles, place, item, local, args.stages);
    acc.store({args, place, item, local});
  }

  template <int most_stages>
  JM_INLINE static void multiply(Accumulators<Config>& acc, const typename Config::Tiles& tiles,
                                 const auto& place, Item item, std::byte* local,
                                 int stages = most_stages) {
    const auto stage = [&](int index) JM_LAMBDA { return Stage(local, index, place, item); };
    const auto start_copy = [&](int index, int step, int copy) JM_LAMBDA {
      ptx::copy_async(ptx::local_address(stage(index).target(copy)),
                      stage(index).source(place, step, copy),
                      step < place.steps && stage(index).has_source(place, copy));
    };
    const auto wait_for_next_stage = [&]() JM_LAMBDA {
      ptx::wait_for_copies<most_stages - 2>(stages - 2);
      local_barrier(item);
    };

    int reading = 0, writing = 0;
#pragma nounroll
    for (; writing < stages - 1; ++writing) {
      unrolled<Stage::copies>([&](int i) JM_LAMBDA { start_copy(writing, writing, i); });
      ptx::commit_copies();
    }
    OperandTiles<Config> operands[2];
    wait_for_next_stage();
    stage(reading).load(operands[0], tiles, 0);

#pragma nounroll
    for (int step = 0; step < place.steps; ++step) {
      unrolled<kDepth>([&](int at) JM_LAMBDA {
        if (at == kDepth - 1) {
          ptx::commit_copies();
          wait_for_next_stage();
          writing = reading;
          reading = reading + 1 == stages ? 0 : reading + 1;
        }
        stage(reading).load(operands[(at + 1) % 2], tiles, (at + 1) % kDepth);
        // The copies are spread over the products that come before the barrier.
        unrolled<Stage::copies>([&](int i) JM_LAMBDA {
          const int due_at = i * (kDepth - 1) / Stage::copies;
          if (due_at == at) start_copy(writing, step + stages - 1, i);
        });
        acc.add_product(operands[at % 2]);
      });
    }
    local_barrier(item);
  }
};

}  // namespace jm::ladder
