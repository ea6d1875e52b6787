// Rung 2: a sub-group multiplies tiles, and computes one tile of C.
//
// Each product still needs two tiles fresh from global memory.
#pragma once

#include "kernels/gemm/ladder/staging.hpp"

namespace jm::ladder {

template <class Config>
struct OneTile : Rung<Config> {
  static constexpr Shape tile = Config::tile;
  static_assert(Config::part.m == tile.m && Config::part.n == tile.n, "a part is one tile here");

  static KernelInfo describe() {
    return Rung<Config>::describe_as(
        "ladder2_tile", "adds matrix hardware: one tile of C for each sub-group", Role::baseline);
  }
  static Plan plan(const Request& request) {
    return Rung<Config>::template plan_for<OneTile>(request, Staging<Config>::bytes);
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const typename Config::Tiles tiles(item, args.watch, {local, Staging<Config>::bytes});
    const Place<Config> place(args, item);
    typename Config::ATile a;
    typename Config::BTile b;
    typename Config::CTile acc;

    tiles.fill(acc, 0.f);
    for (Index k = 0; k < args.k; k += tile.k) {
      tiles.load(a, place.a.at(place.part_top, k), place.a.stride);
      tiles.load(b, place.b.at(k, place.part_left), place.b.stride);
      tiles.mad(acc, a, b);
    }

    const Staging<Config> staging(args, place, item, local);
    tiles.store(acc, staging.address_of(0), staging.pitch);
    staging.write_to_c(0);
  }
};

}  // namespace jm::ladder
