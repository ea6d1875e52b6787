// The tiles that a sub-group keeps in registers: its sums, and one tile's depth of A and B.
#pragma once

#include "kernels/ladder/rung.hpp"

namespace jm::ladder {

template <class Tiles, class Tile, int count>
using Several = typename Tiles::template Several<Tile, count>;

template <class Config>
struct Factors {
  using T = typename Config::T;
  using Tiles = typename Config::Tiles;
  static constexpr Shape tile = Config::tile;
  static constexpr int down = Config::part.m / tile.m, across = Config::part.n / tile.n;

  Several<Tiles, typename Tiles::template A<T, tile.m, tile.k>, down> a;
  Several<Tiles, typename Tiles::template B<T, tile.k, tile.n, Config::b_layout>, across> b;

  template <class MatrixA, class MatrixB>
  JM_INLINE void load(const Tiles& tiles, MatrixA from_a, MatrixB from_b) {
    Tiles::template each<down>(
        [&](auto i) JM_LAMBDA { from_a.from(i * tile.m, 0).load_into(a[i], tiles); });
    Tiles::template each<across>(
        [&](auto j) JM_LAMBDA { from_b.from(0, j * tile.n).load_into(b[j], tiles); });
  }
};

template <class Config>
class Sums {
  using Tiles = typename Config::Tiles;
  using Sum = SumOf<typename Config::T>;
  static constexpr Shape tile = Config::tile;
  static constexpr int kDown = Factors<Config>::down, kAcross = Factors<Config>::across;
  static constexpr int kLanes = Config::Arch::sub_group_size;
  static constexpr int kPitch = kLanes + 8;  // of staged rows, which then start in different banks
  static constexpr int kTilesPerPiece = std::min(kAcross, kLanes / tile.n);

 public:
  static constexpr Index finish_bytes = Config::sub_groups * tile.m * kPitch * sizeof(Sum);

  JM_INLINE explicit Sums(const Tiles& tiles) : tiles_(tiles) {
    for_each([&](auto& sum, auto, auto) JM_LAMBDA { tiles_.fill(sum, Sum{0}); });
  }

  JM_INLINE void add_product(Factors<Config>& factors) {
    for_each([&](auto& sum, auto i, auto j)
                 JM_LAMBDA { tiles_.mad(sum, factors.a[i], factors.b[j]); });
  }

  // Writes the sums to C by way of the first `finish_bytes` of local memory.
  JM_INLINE void finish(const Args& args, const Place<Config>& place, Item item, std::byte* local) {
    const sycl::sub_group group = item.get_sub_group();
    Sum* staged = reinterpret_cast<Sum*>(local) + group.get_group_linear_id() * tile.m * kPitch;
    const auto stage = [&](int down, int piece) JM_LAMBDA {
      sycl::group_barrier(group);
      // Tiles cannot be indexed at run time.
      for_each([&](auto& sum, int i, int j) JM_LAMBDA {
        if (i != down || j / kTilesPerPiece != piece) return;
        tiles_.store(sum, in_local(staged + j % kTilesPerPiece * tile.n), kPitch);
      });
      sycl::group_barrier(group);
      return [staged](int row, int column) JM_LAMBDA { return staged + row * kPitch + column; };
    };
#pragma nounroll
    for (int down = 0; down < kDown; ++down) {
      const Strip strip = Strip::at(args, place.matrix, place.top + place.part_top + down * tile.m,
                                    place.left + place.part_left, Config::part.n);
      WideFinish<typename Config::T, typename Config::Math, tile.m, kLanes>::write(
          args.c, strip, group.get_local_linear_id(), kAcross / kTilesPerPiece,
          [&](int piece) JM_LAMBDA { return stage(down, piece); });
    }
  }

 private:
  template <class Visit>
  JM_INLINE void for_each(Visit visit) {
    Tiles::template each<kDown>([&](auto i) JM_LAMBDA {
      Tiles::template each<kAcross>([&](auto j) JM_LAMBDA { visit(sums_[i][j], i, j); });
    });
  }

  const Tiles& tiles_;
  Several<Tiles, Several<Tiles, typename Tiles::template Sum<Sum, tile.m, tile.n>, kAcross>, kDown>
      sums_;
};

}  // namespace jm::ladder
