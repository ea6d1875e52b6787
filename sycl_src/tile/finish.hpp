// The end of a GPU kernel: bias, activation and conversion for a sub-group's tiles, at any edge.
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

#ifdef __NVPTX__
constexpr bool kHasBf16Conversion = true;
#else
constexpr bool kHasBf16Conversion = false;
#endif

// A sum in the output's type. In SPIR-V, bfloat16's own conversion is a call into a library that
// the driver must link first.
template <class Out, class Sum>
JM_INLINE Out narrow(Sum value) {
  if constexpr (std::is_same_v<Out, bf16> && !kHasBf16Conversion) {
    const auto bits = sycl::bit_cast<std::uint32_t>(value);
    const auto nearest_even = bits + 0x7fff + (bits >> 16 & 1);
    return sycl::bit_cast<bf16>(std::uint16_t(value == value ? nearest_even >> 16 : 0x7fc0));
  } else {
    return static_cast<Out>(value);
  }
}

// Consecutive elements of a row, which move in one or two instructions.
template <class T, int count>
struct alignas(std::min<int>(count * sizeof(T), 16)) Run {
  T element[count];
};

template <class T, int count>
JM_INLINE void finish_run(Run<SumOf<T>, count> sums, const GemmArgs& args, Corner at) {
  using Sum = SumOf<T>;
  const int valid = sycl::min<Index>(count, args.n - at.column);
  if (args.c.bias) {
    const Sum* bias = in_global(static_cast<const Sum*>(args.c.bias) + at.column).get_raw();
    unrolled<count>([&](int i) JM_LAMBDA { sums.element[i] += bias[sycl::min(i, valid - 1)]; });
  }
  with_activation<Sum>(args.c.epilogue, [&](auto activation) JM_LAMBDA {
    unrolled<count>([&](int i) JM_LAMBDA { sums.element[i] = activation(sums.element[i]); });
  });
  with_output_type<T>(args.c.type, [&]<class Out>(Out) JM_LAMBDA {
    using Bits = std::conditional_t<sizeof(Out) == 2, std::uint16_t, std::uint32_t>;
    typedef Vector<Bits, count> Whole __attribute__((aligned(alignof(Run<Out, count>)), may_alias));
    Whole whole;
    unrolled<count>(
        [&](int i) JM_LAMBDA { whole[i] = sycl::bit_cast<Bits>(narrow<Out>(sums.element[i])); });
    Bits* target = in_global(args.c_at<Bits>(at.matrix, at.row, at.column)).get_raw();
    if (args.n % count == 0) {
      *reinterpret_cast<Whole*>(target) = whole;
    } else {
      unrolled<count>([&](int i) JM_LAMBDA {
        if (i < valid) target[i] = whole[i];
      });
    }
  });
}

// `sums` is `down` by `across` tiles. `staging` is local memory of this sub-group's own.
template <class T, Shape tile, int down, int across, class Tiles, class Sums>
JM_INLINE void finish_tiles(const Tiles& tiles, Sums& sums, const GemmArgs& args, Corner corner,
                            sycl::sub_group group, std::byte* staging) {
  using Sum = SumOf<T>;
  using Arch = typename Tiles::Arch;
  constexpr int kLanes = Arch::sub_group_size;
  constexpr int kRun = std::clamp(tile.m * tile.n / kLanes, 2, 8), kRunsAcross = tile.n / kRun;
  const auto staged = in_local(reinterpret_cast<Sum*>(staging));

  // A real loop, or every activation would be compiled once for each tile.
#pragma nounroll
  for (unsigned turn = 0; turn < down * across; ++turn) {
    const Index top = corner.row + turn / across * tile.m;
    const Index left = corner.column + turn % across * tile.n;
    if (top >= args.m || left >= args.n) continue;
    Tiles::template each<down>([&](auto i) JM_LAMBDA {
      Tiles::template each<across>([&](auto j) JM_LAMBDA {
        if (turn == i * across + j) tiles.store(sums[i][j], staged, tile.n);
      });
    });
    wait_for_lanes<Arch>(group);
#pragma nounroll
    for (unsigned run = lane_in<Arch>(group); run < tile.m * kRunsAcross; run += kLanes) {
      const Corner at{corner.matrix, top + run / kRunsAcross, left + run % kRunsAcross * kRun};
      if (at.row >= args.m || at.column >= args.n) continue;
      finish_run<T>(reinterpret_cast<const Run<Sum, kRun>*>(staged.get_raw())[run], args, at);
    }
    wait_for_lanes<Arch>(group);
  }
}

template <class T, Shape tile, class Tiles, class SumTile, int down, int across>
JM_INLINE void finish(const Tiles& tiles, SumTile (&sums)[down][across], const GemmArgs& args,
                      Corner corner, sycl::sub_group group, std::byte* staging) {
  finish_tiles<T, tile, down, across>(tiles, sums, args, corner, group, staging);
}

}  // namespace jm
