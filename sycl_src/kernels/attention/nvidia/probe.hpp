// Asks the device how joint_matrix spreads a tile over the lanes, which WMMA does not promise.
//
// It loads tiles whose elements are their own positions, and looks at what each lane got. The
// kernel hands element e of an accumulator to element e of an A. That is right if both lie in the
// row that the softmax takes them for, and every row's columns are permuted alike, for then V's
// rows can be read in the same order. And ldmatrix must fill a B as joint_matrix_load does.
#pragma once

#include "arch/nvidia.hpp"
#include "core/entry.hpp"
#include "kernels/attention/nvidia/softmax.hpp"
#include "ptx/ldmatrix.hpp"

namespace jm::attention::nvidia {

constexpr int kTile = 16, kOwn = kTile * kTile / kWarp;

using Tiles = NativeTiles<Nvidia>;
using TileA = Tiles::A<bf16, kTile, kTile>;
using TileB = Tiles::B<bf16, kTile, kTile, Layout::column_major>;
using TileAccumulator = Tiles::Accumulator<float, kTile, kTile>;

struct Order {
  int differs;                   // first, for the host reads it
  std::uint32_t columns[kWarp];  // of each lane's elements in an accumulator, four bits for each
  std::uint32_t key_at[kTile];   // the accumulator's column that lands in each column of an A
};

// For testing: makes the accumulator seem to have an order that no card has had so far.
enum class Disguise : std::int32_t { none, permuted, transposed };

// The key that a column of scores stands for, among its tile's sixteen.
JM_INLINE unsigned key_in(unsigned column, Disguise disguise) {
  return disguise == Disguise::permuted ? (5 * column + 3) % kTile : column;
}

struct Probe {
  struct Args {
    Order* order;
    Disguise disguise;
    EmulatorState* watch;
  };
  struct Local {
    float acc[kTile][kTile];
    std::uint16_t operand[kTile][kTile];
    unsigned key_at[kTile];
  };
  static constexpr auto properties = sub_groups_of<Nvidia>;

  static Launch of(const Args& args) { return launch<Probe>(args, {1, kWarp, sizeof(Local)}); }

  JM_INLINE static void run(const Args& args, Item item, std::byte* bytes) {
    const Tiles tiles(item, args.watch);
    const sycl::sub_group warp = item.get_sub_group();
    const unsigned lane = warp.get_local_linear_id();
    Local& local = *reinterpret_cast<Local*>(bytes);
    for (unsigned at = lane; at < kTile * kTile; at += kWarp) {
      const unsigned row = at / kTile, column = key_in(at % kTile, args.disguise);
      local.acc[row][at % kTile] =
          args.disguise == Disguise::transposed ? column * kTile + row : row * kTile + column;
      local.operand[row][at % kTile] = at;
    }
    sycl::group_barrier(warp);

    const auto operand = in_local(reinterpret_cast<const bf16*>(local.operand));
    TileAccumulator acc;
    TileA a;
    TileB b, b_by_ldmatrix;
    tiles.load(acc, in_local(&local.acc[0][0]), kTile);
    tiles.load(a, operand, kTile);
    tiles.load(b, operand, kTile);
    const auto share = ptx::LaneShare::of(Use::b, lane);
    ptx::load_matrix(b_by_ldmatrix, ptx::local_address(&local.operand[share.line][8 * share.word]));

    float in_acc[kOwn];
    std::uint16_t in_a[kOwn], in_b[kOwn], by_ldmatrix[kOwn];
    ptx::read_elements(acc, in_acc);
    ptx::read_elements(a, in_a);
    ptx::read_elements(b, in_b);
    ptx::read_elements(b_by_ldmatrix, by_ldmatrix);
    for_each<kOwn>([&](int e)
                       JM_LAMBDA { local.key_at[in_a[e] % kTile] = int(in_acc[e]) % kTile; });
    sycl::group_barrier(warp);

    bool fits = true;
    std::uint32_t columns = 0;
    for_each<kOwn>([&](int e) JM_LAMBDA {
      const unsigned row = lane / 4 + 8 * row_of(e), position = in_acc[e];
      fits &= position / kTile == row && in_a[e] / kTile == row &&
              local.key_at[in_a[e] % kTile] == position % kTile && in_b[e] == by_ldmatrix[e];
      columns |= (position % kTile) << (4 * e);
    });
    args.order->differs = in_any_lane(!fits);
    args.order->columns[lane] = columns;
    if (lane < kTile) args.order->key_at[lane] = local.key_at[lane];
  }
};

}  // namespace jm::attention::nvidia
