// Rung 3's loads, products and stores as two types, for the rungs above it.
#pragma once

#include "kernels/gemm/ladder/staging.hpp"

namespace jm::ladder {

// One tile's depth of A and B.
template <class Config>
struct OperandTiles {
  using Tiles = typename Config::Tiles;
  static constexpr Shape tile = Config::tile;

  typename Tiles::template Several<typename Config::ATile, Config::down> a;
  typename Tiles::template Several<typename Config::BTile, Config::across> b;

  template <class MatrixA, class MatrixB>
  JM_INLINE void load(const Tiles& tiles, MatrixA from_a, MatrixB from_b) {
    Tiles::template each<Config::down>(
        [&](auto i) JM_LAMBDA { from_a.from(i * tile.m, 0).load_into(a[i], tiles); });
    Tiles::template each<Config::across>(
        [&](auto j) JM_LAMBDA { from_b.from(0, j * tile.n).load_into(b[j], tiles); });
  }
};

template <class Config>
class Accumulators {
  using Tiles = typename Config::Tiles;

 public:
  JM_INLINE explicit Accumulators(const Tiles& tiles) : tiles_(tiles) {
    for_each([&](auto i, auto j)
                 JM_LAMBDA { tiles_.fill(acc_[i][j], AccumulatorOf<typename Config::T>{0}); });
  }

  JM_INLINE void add_product(OperandTiles<Config>& operands) {
    for_each([&](auto i, auto j)
                 JM_LAMBDA { tiles_.mad(acc_[i][j], operands.a[i], operands.b[j]); });
  }

  JM_INLINE void store(const Staging<Config>& staging,
                       AccumulatorOf<typename Config::T> scale = 1) {
#pragma nounroll
    for (int piece = 0; piece < staging.pieces; ++piece) {
      for_each([&](auto i, auto j) JM_LAMBDA {
        if (staging.piece_of(i, j) != piece) return;
        tiles_.store(acc_[i][j], staging.address_of(j), staging.pitch);
      });
      staging.write_to_c(piece, scale);
    }
  }

  // The sub-group's part as it is, in rows.
  JM_INLINE void store_as_is(AccumulatorOf<typename Config::T>* first) {
    constexpr Shape tile = Config::tile, part = Config::part;
    for_each([&](auto i, auto j) JM_LAMBDA {
      tiles_.store(acc_[i][j], in_global(first + i * tile.m * part.n + j * tile.n), part.n);
    });
  }

 private:
  template <class Body>
  JM_INLINE static void for_each(Body body) {
    for_tiles<Tiles, Config::down, Config::across>(body);
  }

  const Tiles& tiles_;
  TileGrid<Tiles, typename Config::CTile, Config::down, Config::across> acc_;
};

}  // namespace jm::ladder
