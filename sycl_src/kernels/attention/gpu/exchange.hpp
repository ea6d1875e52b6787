// A sub-group's own local memory, through which its tiles and its lanes hand each other values.
//
// joint_matrix does not say which lane holds which element of a tile. So an accumulator is stored here,
// where each lane reads its column; and each lane writes its column of a B here, to be loaded as
// tiles.
#pragma once

#include "tile/vocabulary.hpp"

namespace jm::attention {

template <class Tiles>
class Exchange {
  using Arch = typename Tiles::Arch;
  static constexpr Shape tile = Arch::template tile<bf16>;
  static constexpr int kLanes = Arch::sub_group_size;

 public:
  static constexpr int rows = 32;  // and a column for each lane
  static constexpr int down = rows / tile.m, deep = rows / tile.k, across = kLanes / tile.n;
  static constexpr Layout b_layout = k_major_layout<Arch>;  // a lane writes pairs of rows as words

  template <class Tile, int count>
  using Grid = TileGrid<Tiles, Tile, count, across>;
  using Accumulators = Grid<typename Tiles::template Accumulator<float, tile.m, tile.n>, down>;
  using OperandTiles = Grid<typename Tiles::template B<bf16, tile.k, tile.n, b_layout>, deep>;
  using Words = Vector<std::uint32_t, 4>;  // eight rows of a column

 private:
  static constexpr bool kIsVnni = b_layout == Layout::vnni;
  static constexpr int kAccumulatorPitch = kLanes + Arch::local_row_padding;
  static constexpr int kOperandPitch = (kIsVnni ? 2 * kLanes : rows) + Arch::local_row_padding;
  static constexpr int kOperandLines = kIsVnni ? rows / 2 : kLanes;

 public:
  static constexpr int bytes =
      rows * kAccumulatorPitch * sizeof(float) + kOperandLines * kOperandPitch * sizeof(bf16);

  JM_INLINE Exchange(const Tiles& tiles, sycl::sub_group group, std::byte* local)
      : tiles_(tiles),
        group_(group),
        lane_(group.get_local_linear_id()),
        acc_(reinterpret_cast<float*>(local + group.get_group_linear_id() * bytes)),
        operands_(reinterpret_cast<bf16*>(acc_ + rows * kAccumulatorPitch)) {}

  // Calls visit(tile, i, j) for each of a grid's tiles.
  template <int count, class AnyGrid, class Visit>
  JM_INLINE static void for_each(AnyGrid& grid, Visit visit) {
    for_tiles<Tiles, count, across>([&](auto i, auto j) JM_LAMBDA { visit(grid[i][j], i, j); });
  }

  JM_INLINE void store(Accumulators& acc) const {
    sycl::group_barrier(group_);
    for_each<down>(acc, [&](auto& part, int i, int j) JM_LAMBDA {
      tiles_.store(part, accumulator_at(i, j), kAccumulatorPitch);
    });
    sycl::group_barrier(group_);
  }

  JM_INLINE float& own_element(int row) const {
    return in_local(acc_ + row * kAccumulatorPitch + lane_).get_raw()[0];
  }

  JM_INLINE void load(Accumulators& acc) const {
    sycl::group_barrier(group_);
    for_each<down>(acc, [&](auto& part, int i, int j) JM_LAMBDA {
      tiles_.load(part, accumulator_at(i, j), kAccumulatorPitch);
    });
  }

  // Fills the tiles of a B, of which own(row) gives this lane's column from that row on.
  template <class Own>
  JM_INLINE void gather(OperandTiles& operands, Own own) const {
    typedef std::uint32_t Word __attribute__((may_alias));
    typedef Words FourWords __attribute__((may_alias));
    Tiles::template each<rows / 8>([&](int part) JM_LAMBDA {
      const Words words = own(8 * part);
      if constexpr (kIsVnni) {
        unrolled<4>([&](int i) JM_LAMBDA {
          *reinterpret_cast<Word*>(operand_at(8 * part + 2 * i, lane_).get_raw()) = words[i];
        });
      } else {
        *reinterpret_cast<FourWords*>(operand_at(8 * part, lane_).get_raw()) = words;
      }
    });
    sycl::group_barrier(group_);
    for_each<deep>(operands, [&](auto& tile_of_b, int i, int j) JM_LAMBDA {
      tiles_.load(tile_of_b, operand_at(i * tile.k, j * tile.n), kOperandPitch);
    });
    sycl::group_barrier(group_);
  }

 private:
  JM_INLINE auto accumulator_at(int i, int j) const {
    return in_local(acc_ + i * tile.m * kAccumulatorPitch + j * tile.n);
  }
  JM_INLINE auto operand_at(int row, int column) const {
    return in_local(operands_ + (kIsVnni ? row / 2 * kOperandPitch + 2 * column
                                         : column * kOperandPitch + row));
  }

  const Tiles& tiles_;
  sycl::sub_group group_;
  int lane_;
  float* acc_;
  bf16* operands_;
};

}  // namespace jm::attention
