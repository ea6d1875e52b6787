// A sub-group's block of C, as tiles that stay in registers for all of K.
#pragma once

#include "epilogue.hpp"
#include "kernels/common/gpu/config.hpp"

namespace jm::gpu {

template <class Config>
struct Block {
  using Tiles = typename Config::Tiles;
  using T = typename Config::T;
  static constexpr Shape tile = Config::tile, shape = Config::block;
  static constexpr int down = shape.m / tile.m, across = shape.n / tile.n, deep = shape.k / tile.k;
  static_assert(shape.m % tile.m == 0 && shape.n % tile.n == 0 && shape.k % tile.k == 0,
                "a block is whole tiles");

  template <class Tile, int count>
  using Several = typename Tiles::template Several<Tile, count>;
  using Accumulator = typename Tiles::template Accumulator<AccumulatorOf<T>, tile.m, tile.n>;

  TileGrid<Tiles, Accumulator, down, across> grid;

  // Calls visit(tile, row, column), with the tile's place in the block.
  template <class Visit>
  JM_INLINE void for_each(Visit visit) {
    for_tiles<Tiles, down, across>([&](auto i, auto j)
                                       JM_LAMBDA { visit(grid[i][j], i * tile.m, j * tile.n); });
  }

  JM_INLINE void clear(const Tiles& tiles) {
    for_each([&](auto& part, int, int) JM_LAMBDA { tiles.fill(part, AccumulatorOf<T>{}); });
  }

  // Adds one block of K. The operands come from load_a(tile, row, k) and load_b(tile, k, column).
  template <class LoadA, class LoadB>
  JM_INLINE void multiply(const Tiles& tiles, LoadA load_a, LoadB load_b) {
    Tiles::template each<deep>([&](int step) JM_LAMBDA {
      Several<typename Tiles::template A<T, tile.m, tile.k>, down> a;
      Several<typename Tiles::template B<T, tile.k, tile.n, Config::b_layout>, across> b;
      Tiles::template each<down>([&](auto i)
                                     JM_LAMBDA { load_a(a[i], i * tile.m, step * tile.k); });
      Tiles::template each<across>([&](auto j)
                                       JM_LAMBDA { load_b(b[j], step * tile.k, j * tile.n); });
      // Down first: XMX reads B only once for consecutive instructions that share it.
      for_tiles<Tiles, across, down>([&](auto j, auto i)
                                         JM_LAMBDA { tiles.mad(grid[i][j], a[i], b[j]); });
    });
  }

  // Calls store(tile, row, column) on each activated tile. The activation is chosen again for every
  // tile: one choice for the whole block makes the compiler keep two copies of it, and spill.
  template <class Store>
  JM_INLINE void activate_and_store(const Tiles& tiles, Epilogue epilogue, Store store) {
    for_each([&](auto& part, int row, int column) JM_LAMBDA {
      if (epilogue != Epilogue::none) {
        with_activation<AccumulatorOf<T>>(epilogue, [&](auto activation) JM_LAMBDA {
          tiles.apply(part, [&](AccumulatorOf<T>& x) JM_LAMBDA { x = activation(x); });
        });
      }
      store(part, row, column);
    });
  }
};

}  // namespace jm::gpu
