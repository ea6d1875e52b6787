// Rung 2: a sub-group multiplies tiles, and computes one tile of C.
//
// Each product still needs two tiles fresh from global memory.
#pragma once

#include "kernels/ladder/registers.hpp"

namespace jm::ladder {

template <class Config>
struct OneTile : Rung<Config> {
  static constexpr Shape tile = Config::tile;
  static_assert(Config::part.m == tile.m && Config::part.n == tile.n, "a part is one tile here");

  static KernelInfo describe() {
    return Rung<Config>::describe_as("ladder2_tile",
                                     "adds matrix hardware: one tile of C for each sub-group");
  }
  static Plan plan(const Request& request) {
    return Rung<Config>::template plan_for<OneTile>(request, Sums<Config>::finish_bytes);
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const typename Config::Tiles tiles(item, args.watch, {local, Sums<Config>::finish_bytes});
    const Place<Config> place(args, item);
    Sums<Config> sum(tiles);
    Factors<Config> factors;
    for (Index k = 0; k < args.k; k += tile.k) {
      factors.load(tiles, place.a.from(place.part_top, k), place.b.from(k, place.part_left));
      sum.add_product(factors);
    }
    sum.finish(args, place, item, local);
  }
};

}  // namespace jm::ladder
