// Rung 5: two stages of local memory, so that the next step is fetched while this one is
// multiplied.
//
// The next step's words wait in registers during the products, and then go to the other stage. That
// hides the latency of global memory, and one barrier a step is enough.
#pragma once

#include "kernels/gemm/ladder/stage.hpp"

namespace jm::ladder {

template <class Config, class Stage = ladder::Stage<Config>>
struct DoubleBuffer : Rung<Config> {
  template <Shape size>
  using WithSubGroupBlock = DoubleBuffer<typename Config::template WithPart<size>>;

  static KernelInfo describe() {
    return Rung<Config>::describe_as("ladder5_double_buffer",
                                     "adds double buffering: the next step loads during this one",
                                     Role::candidate);
  }
  static Plan plan(const Request& request) {
    return Rung<Config>::template plan_for<DoubleBuffer>(request, Stage::local_bytes(2));
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const typename Config::Tiles tiles(item, args.watch, {local, Stage::local_bytes(2)});
    const Place<Config> place(args, item);
    Accumulators<Config> acc(tiles);
    multiply(acc, tiles, place, item, local);
    acc.store({args, place, item, local});
  }

  JM_INLINE static void multiply(Accumulators<Config>& acc, const typename Config::Tiles& tiles,
                                 const auto& place, Item item, std::byte* local) {
    OperandTiles<Config> operands;
    Word words[Stage::copies] = {};
    const auto fetch = [&](const Stage& stage, int step) JM_LAMBDA {
      unrolled<Stage::copies>([&](int i) JM_LAMBDA {
        if (stage.has_source(place, i)) words[i] = *stage.source(place, step, i);
      });
    };

    fetch(Stage(local, 0, place, item), 0);
#pragma nounroll
    for (int step = 0; step < place.steps; ++step) {
      const Stage stage(local, step % 2, place, item);
      unrolled<Stage::copies>([&](int i) JM_LAMBDA { *stage.target(i) = words[i]; });
      fetch(stage, sycl::min(step + 1, place.steps - 1));
      local_barrier(item);
      Config::Tiles::template each<Stage::depth>([&](int at) JM_LAMBDA {
        stage.load(operands, tiles, at);
        acc.add_product(operands);
      });
    }
    local_barrier(item);
  }
};

}  // namespace jm::ladder
