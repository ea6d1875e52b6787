// Rung 3: a sub-group keeps a block of tiles of C in registers.
//
// A tile of A then serves a whole row of the block, and a tile of B a column: with four by four,
// sixteen products take eight loads where they took thirty-two.
#pragma once

#include "kernels/gemm/ladder/staging.hpp"

namespace jm::ladder {

template <class Config>
struct RegisterBlock : Rung<Config> {
  using Tiles = typename Config::Tiles;
  static constexpr Shape tile = Config::tile;
  static constexpr int down = Config::down, across = Config::across;

  template <Shape size>
  using WithSubGroupBlock = RegisterBlock<typename Config::template WithPart<size>>;

  static KernelInfo describe() {
    return Rung<Config>::describe_as(
        "ladder3_registers", "adds register blocking: each loaded tile serves several accumulators",
        Role::baseline);
  }
  static Plan plan(const Request& request) {
    return Rung<Config>::template plan_for<RegisterBlock>(request, Staging<Config>::bytes);
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const Tiles tiles(item, args.watch, {local, Staging<Config>::bytes});
    const Place<Config> place(args, item);
    typename Tiles::template Several<typename Config::ATile, down> a;
    typename Tiles::template Several<typename Config::BTile, across> b;
    TileGrid<Tiles, typename Config::CTile, down, across> acc;

    for_tiles<Tiles, down, across>([&](auto i, auto j) JM_LAMBDA { tiles.fill(acc[i][j], 0.f); });
    for (Index k = 0; k < args.k; k += tile.k) {
      const auto from_a = place.a.from(place.part_top, k);
      const auto from_b = place.b.from(k, place.part_left);
      Tiles::template each<down>(
          [&](auto i) JM_LAMBDA { tiles.load(a[i], from_a.at(i * tile.m, 0), from_a.stride); });
      Tiles::template each<across>(
          [&](auto j) JM_LAMBDA { tiles.load(b[j], from_b.at(0, j * tile.n), from_b.stride); });
      for_tiles<Tiles, down, across>([&](auto i, auto j)
                                         JM_LAMBDA { tiles.mad(acc[i][j], a[i], b[j]); });
    }

    const Staging<Config> staging(args, place, item, local);
    // A real loop keeps the code short, and tiles cannot be indexed at run time.
#pragma nounroll
    for (int piece = 0; piece < staging.pieces; ++piece) {
      for_tiles<Tiles, down, across>([&](auto i, auto j) JM_LAMBDA {
        if (staging.piece_of(i, j) != piece) return;
        tiles.store(acc[i][j], staging.address_of(j), staging.pitch);
      });
      staging.write_to_c(piece);
    }
  }
};

}  // namespace jm::ladder
