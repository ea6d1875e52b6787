// The end of a GPU kernel: the epilogue for a sub-group's tiles, at any edge.
//
// Each tile is stored to local memory first, because joint_matrix does not say which lane holds
// which element, and a tile at the edge of C must not be stored whole.
#pragma once

#include "core/args.hpp"
#include "epilogue.hpp"
#include "tile/vocabulary.hpp"

namespace jm {

// The element of C at which a sub-group's block begins.
struct Corner {
  Index matrix, row, column;
};

template <Shape tile>
constexpr Index finish_bytes_per_sub_group = tile.m * tile.n * 4;

// Consecutive elements of a row, which move in one or two instructions.
template <class T, int count>
struct alignas(std::min<int>(count * sizeof(T), 16)) Run {
  T element[count];
};

template <class T, int count>
JM_INLINE void finish_run(Run<AccumulatorOf<T>, count> run, const GemmArgs& args, Corner at,
                          AccumulatorOf<T> scale = 1) {
  const int inside = sycl::min<Index>(count, args.n - at.column);
  const auto bias_of = [&](const auto* bias, int i) JM_LAMBDA {
    return in_global(bias + at.column).get_raw()[sycl::min(i, inside - 1)];
  };
  const auto store = [&]<class Bits>(Bits*, const Bits(&bits)[count]) JM_LAMBDA {
    typedef Vector<Bits, count> Whole
        __attribute__((aligned(alignof(Run<Bits, count>)), may_alias));
    Whole whole;
    unrolled<count>([&](int i) JM_LAMBDA { whole[i] = bits[i]; });
    Bits* target = in_global(args.c_at<Bits>(at.matrix, at.row, at.column)).get_raw();
    if (args.n % count == 0) {
      *reinterpret_cast<Whole*>(target) = whole;
    } else {
      unrolled<count>([&](int i) JM_LAMBDA {
        if (i < inside) target[i] = whole[i];
      });
    }
  };
  apply_epilogue<T>(args.c, run.element, scale, bias_of, store);
}

// Takes a row-major block of accumulators that the sub-group has stored in local memory to C.
template <class T, class Arch, Shape block>
JM_INLINE void finish_block(const AccumulatorOf<T>* stored, const GemmArgs& args, Corner corner,
                            sycl::sub_group group, AccumulatorOf<T> scale = 1) {
  constexpr int kLanes = Arch::sub_group_size;
  constexpr int kRun = std::clamp(block.m * block.n / kLanes, 2, 8), kRunsAcross = block.n / kRun;
  const auto* runs =
      reinterpret_cast<const Run<AccumulatorOf<T>, kRun>*>(in_local(stored).get_raw());
  wait_for_lanes<Arch>(group);
#pragma nounroll
  for (unsigned run = lane_in<Arch>(group); run < block.m * kRunsAcross; run += kLanes) {
    const Corner at{corner.matrix, corner.row + run / kRunsAcross,
                    corner.column + run % kRunsAcross * kRun};
    if (at.row < args.m && at.column < args.n) finish_run<T>(runs[run], args, at, scale);
  }
  wait_for_lanes<Arch>(group);
}

// `acc` is `down` by `across` tiles. `staging` is local memory of this sub-group's own, for one.
template <class T, Shape tile, int down, int across, class Tiles, class Accumulators>
JM_INLINE void finish_tiles(const Tiles& tiles, Accumulators& acc, const GemmArgs& args,
                            Corner corner, sycl::sub_group group, std::byte* staging,
                            AccumulatorOf<T> scale = 1) {
  auto* stored = reinterpret_cast<AccumulatorOf<T>*>(staging);
  // A real loop, or every activation would be compiled once for each tile.
#pragma nounroll
  for (unsigned turn = 0; turn < down * across; ++turn) {
    const Corner at{corner.matrix, corner.row + turn / across * tile.m,
                    corner.column + turn % across * tile.n};
    if (at.row >= args.m || at.column >= args.n) continue;
    for_tiles<Tiles, down, across>([&](auto i, auto j) JM_LAMBDA {
      if (turn == i * across + j) tiles.store(acc[i][j], in_local(stored), tile.n);
    });
    finish_block<T, typename Tiles::Arch, tile>(stored, args, at, group, scale);
  }
}

template <class T, Shape tile, class Tiles, class AccumulatorTile, int down, int across>
JM_INLINE void finish(const Tiles& tiles, AccumulatorTile (&acc)[down][across],
                      const GemmArgs& args, Corner corner, sycl::sub_group group,
                      std::byte* staging) {
  finish_tiles<T, tile, down, across>(tiles, acc, args, corner, group, staging);
}

}  // namespace jm
