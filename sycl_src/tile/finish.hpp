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

// `staging` is local memory of this sub-group's own.
template <class T, Shape tile, class Tiles, class SumTile, int down, int across>
JM_INLINE void finish(const Tiles& tiles, SumTile (&sums)[down][across], const GemmArgs& args,
                      Corner corner, sycl::sub_group group, std::byte* staging) {
  using Sum = SumOf<T>;
  auto* staged = reinterpret_cast<Sum*>(staging);
  const auto* bias = static_cast<const Sum*>(args.c.bias);

  unrolled<down * across>([&](auto index) JM_LAMBDA {
    constexpr int i = index / across, j = index % across;
    tiles.store(sums[i][j], in_local(staged), tile.n);
    sycl::group_barrier(group);
    with_activation<Sum>(args.c.epilogue, [&](auto activation) JM_LAMBDA {
#pragma nounroll
      for (int element = group.get_local_linear_id(); element < tile.m * tile.n;
           element += Tiles::Arch::sub_group_size) {
        const Index row = corner.row + i * tile.m + element / tile.n;
        const Index column = corner.column + j * tile.n + element % tile.n;
        if (row >= args.m || column >= args.n) continue;
        const Sum value = activation(staged[element] + (bias ? bias[column] : 0));
        with_output_type<T>(args.c.type, [&]<class Out>(Out) JM_LAMBDA {
          *args.c_at<Out>(corner.matrix, row, column) = static_cast<Out>(value);
        });
      }
    });
    sycl::group_barrier(group);
  });
}

}  // namespace jm
