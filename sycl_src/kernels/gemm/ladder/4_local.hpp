// Rung 4: the work-group copies its blocks of A and B to local memory, and tiles load from there.
//
// A tile load reads a few bytes from each of many rows, which global memory serves badly. The copy
// reads whole runs of a row, and once for all the sub-groups that need them.
#pragma once

#include "kernels/gemm/ladder/stage.hpp"

namespace jm::ladder {

template <class Config>
struct LocalMemory : Rung<Config> {
  using Stage = ladder::Stage<Config>;

  template <Shape size>
  using WithSubGroupBlock = LocalMemory<typename Config::template WithPart<size>>;

  static KernelInfo describe() {
    return Rung<Config>::describe_as("ladder4_local",
                                     "adds local memory, filled by wide loads into padded rows",
                                     Role::baseline);
  }
  static Plan plan(const Request& request) {
    return Rung<Config>::template plan_for<LocalMemory>(request, Stage::local_bytes(1));
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const typename Config::Tiles tiles(item, args.watch, {local, Stage::local_bytes(1)});
    const Place<Config> place(args, item);
    const Stage stage(local, 0, place, item);
    Accumulators<Config> acc(tiles);
    OperandTiles<Config> operands;
    for (int step = 0; step < args.steps; ++step) {
      Word words[Stage::copies];
      unrolled<Stage::copies>([&](int i) JM_LAMBDA { words[i] = *stage.source(place, step, i); });
      unrolled<Stage::copies>([&](int i) JM_LAMBDA { *stage.target(i) = words[i]; });
      local_barrier(item);
      Config::Tiles::template each<Stage::depth>([&](int at) JM_LAMBDA {
        stage.load(operands, tiles, at);
        acc.add_product(operands);
      });
      local_barrier(item);
    }
    acc.store({args, place, item, local});
  }
};

}  // namespace jm::ladder
