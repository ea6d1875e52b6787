// How a sub-group's accumulators reach C: it stores a piece of them to local memory, and its lanes
// take that through the epilogue. A piece is one tile high and up to a lane for each column wide.
#pragma once

#include "kernels/gemm/ladder/rung.hpp"

namespace jm::ladder {

template <class Config>
class Staging {
  using Accumulator = AccumulatorOf<typename Config::T>;
  static constexpr Shape tile = Config::tile;
  static constexpr int kLanes = Config::Arch::sub_group_size;
  static constexpr int kTilesInPiece = std::min(Config::across, kLanes / tile.n);
  static constexpr int kPiecesAcross = Config::across / kTilesInPiece;

 public:
  static constexpr int width = kTilesInPiece * tile.n;
  static constexpr int pieces = Config::down * kPiecesAcross;
  static constexpr int pitch = kLanes + 8;  // so that rows start in different banks
  static constexpr Index bytes = Config::sub_groups * tile.m * pitch * sizeof(Accumulator);

  JM_INLINE Staging(const GemmArgs& args, const BlockOfC<Config>& place, Item item,
                    std::byte* local)
      : args_(args),
        place_(place),
        group_(item.get_sub_group()),
        first_(reinterpret_cast<Accumulator*>(local) +
               group_.get_group_linear_id() * tile.m * pitch) {}

  // Tile (i, j) of the sub-group's part is in this piece, and is stored at this address.
  JM_INLINE static int piece_of(int i, int j) { return i * kPiecesAcross + j / kTilesInPiece; }
  JM_INLINE auto address_of(int j) const { return in_local(first_ + j % kTilesInPiece * tile.n); }

  // Where a piece begins in the part, and how many of its rows are inside C.
  JM_INLINE static int top_of(unsigned piece) { return piece / kPiecesAcross * tile.m; }
  JM_INLINE static int left_of(unsigned piece) { return piece % kPiecesAcross * width; }
  JM_INLINE int rows_inside(unsigned piece) const {
    return place_.bottom - place_.top - place_.part_top - top_of(piece);
  }

  JM_INLINE Accumulator* at(int row, int column) const { return first_ + row * pitch + column; }

  // For once its tiles have been stored.
  JM_INLINE void write_to_c(unsigned piece, Accumulator scale = 1) const {
    Strip strip = Strip::at(args_, place_.matrix, place_.top + place_.part_top + top_of(piece),
                            place_.left + place_.part_left + left_of(piece), width);
    strip.rows_inside = rows_inside(piece);
    const auto staged = [first = first_](int i, int j) JM_LAMBDA { return first + i * pitch + j; };
    sycl::group_barrier(group_);
    WideFinish<typename Config::T, typename Config::Math, tile.m, kLanes>::write(
        args_.c, strip, group_.get_local_linear_id(), 1, [&](int) JM_LAMBDA { return staged; },
        scale);
    sycl::group_barrier(group_);
  }

 private:
  const GemmArgs& args_;
  const BlockOfC<Config>& place_;
  sycl::sub_group group_;
  Accumulator* first_;
};

}  // namespace jm::ladder
