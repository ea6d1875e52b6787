// A sub-group's own local memory, through which its tiles and its lanes hand each other values.
//
// joint_matrix does not say which lane holds which element of a tile. So a sum is stored here,
// where each lane reads its column; and each lane writes its column of a B here, to be loaded as
// tiles.
#pragma once

#include "tile/vocabulary.hpp"

namespace jm::attention {

template <class Tiles>
class Pad {
  using Arch = typename Tiles::Arch;
  static constexpr Shape tile = Arch::template tile<bf16>;
  static constexpr int kLanes = Arch::sub_group_size;

 public:
  static constexpr int rows = 32;  // and a column for each lane
  static constexpr int down = rows / tile.m, deep = rows / tile.k, across = kLanes / tile.n;
  // Either way a lane writes pairs of rows as words.
  static constexpr Layout b_layout = Arch::has_vnni ? Layout::vnni : Layout::column_major;

  template <class Tile, int count>
  using Grid =
      typename Tiles::template Several<typename Tiles::template Several<Tile, across>, count>;
  using Sums = Grid<typename Tiles::template Sum<float, tile.m, tile.n>, down>;
  using Factors = Grid<typename Tiles::template B<bf16, tile.k, tile.n, b_layout>, deep>;
  using Words = Vector<std::uint32_t, 4>;  // eight rows of a column

 private:
  // Intel's GPUs move a tile fastest if it is contiguous, and NVIDIA's if its lines start in
  // different banks.
  static constexpr int kSumPitch = Arch::has_vnni ? kLanes : kLanes + 8;
  static constexpr int kFactorPitch = Arch::has_vnni ? 2 * kLanes : rows + 8;
  static constexpr int kFactorLines = Arch::has_vnni ? rows / 2 : kLanes;

 public:
  static constexpr int bytes =
      rows * kSumPitch * sizeof(float) + kFactorLines * kFactorPitch * sizeof(bf16);

  JM_INLINE Pad(const Tiles& tiles, sycl::sub_group group, std::byte* local)
      : tiles_(tiles),
        group_(group),
        lane_(group.get_local_linear_id()),
        sums_(reinterpret_cast<float*>(local + group.get_group_linear_id() * bytes)),
        factors_(reinterpret_cast<bf16*>(sums_ + rows * kSumPitch)) {}

  // Calls visit(tile, i, j) for each of a grid's tiles.
  template <int count, class AnyGrid, class Visit>
  JM_INLINE static void for_tiles(AnyGrid& grid, Visit visit) {
    Tiles::template each<count>([&](auto i) JM_LAMBDA {
      Tiles::template each<across>([&](auto j) JM_LAMBDA { visit(grid[i][j], i, j); });
    });
  }

  JM_INLINE void store(Sums& sums) const {
    sycl::group_barrier(group_);
    for_tiles<down>(sums, [&](auto& sum, int i, int j)
                              JM_LAMBDA { tiles_.store(sum, sum_at(i, j), kSumPitch); });
    sycl::group_barrier(group_);
  }

  JM_INLINE float& own_sum(int row) const {
    return in_local(sums_ + row * kSumPitch + lane_).get_raw()[0];
  }

  JM_INLINE void load(Sums& sums) const {
    sycl::group_barrier(group_);
    for_tiles<down>(sums, [&](auto& sum, int i, int j)
                              JM_LAMBDA { tiles_.load(sum, sum_at(i, j), kSumPitch); });
  }

  // Fills the tiles of a B, of which own(row) gives this lane's column from that row on.
  template <class Own>
  JM_INLINE void gather(Factors& factors, Own own) const {
    typedef std::uint32_t Word __attribute__((may_alias));
    typedef Words FourWords __attribute__((may_alias));
    Tiles::template each<rows / 8>([&](int part) JM_LAMBDA {
      const Words words = own(8 * part);
      if constexpr (Arch::has_vnni) {
        unrolled<4>([&](int i) JM_LAMBDA {
          *reinterpret_cast<Word*>(factor_at(8 * part + 2 * i, lane_).get_raw()) = words[i];
        });
      } else {
        *reinterpret_cast<FourWords*>(factor_at(8 * part, lane_).get_raw()) = words;
      }
    });
    sycl::group_barrier(group_);
    for_tiles<deep>(factors, [&](auto& factor, int i, int j) JM_LAMBDA {
      tiles_.load(factor, factor_at(i * tile.k, j * tile.n), kFactorPitch);
    });
    sycl::group_barrier(group_);
  }

 private:
  JM_INLINE auto sum_at(int i, int j) const {
    return in_local(sums_ + i * tile.m * kSumPitch + j * tile.n);
  }
  JM_INLINE auto factor_at(int row, int column) const {
    return in_local(factors_ + (Arch::has_vnni ? row / 2 * kFactorPitch + 2 * column
                                               : column * kFactorPitch + row));
  }

  const Tiles& tiles_;
  sycl::sub_group group_;
  int lane_;
  float* sums_;
  bf16* factors_;
};

}  // namespace jm::attention
