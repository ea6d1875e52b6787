// Rung 3: a sub-group keeps a block of tiles of C in registers.
//
// A tile of A then serves a whole row of the block, and a tile of B a column: with four by four,
// sixteen products take eight loads where they took thirty-two.
#pragma once

#include "kernels/ladder/registers.hpp"

namespace jm::ladder {

template <class Config>
struct RegisterBlock : Rung<Config> {
  static KernelInfo describe() {
    return Rung<Config>::describe_as(
        "ladder3_registers", "adds register blocking: each loaded tile serves several sums");
  }
  static Plan plan(const Request& request) {
    return Rung<Config>::template plan_for<RegisterBlock>(request, Sums<Config>::finish_bytes);
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const typename Config::Tiles tiles(item, args.watch, {local, Sums<Config>::finish_bytes});
    const Place<Config> place(args, item);
    Sums<Config> sums(tiles);
    Factors<Config> factors;
    for (Index k = 0; k < args.k; k += Config::tile.k) {
      factors.load(tiles, place.a.from(place.part_top, k), place.b.from(k, place.part_left));
      sums.add_product(factors);
    }
    sums.finish(args, place, item, local);
  }
};

}  // namespace jm::ladder
