// What the kernels without checked access share: operands of whole blocks, and the way out.
//
// B lies in panels one tile wide, and a copy of A in panels one block of K wide. A tile is then
// consecutive bytes, which DG2 reads with one instruction; any other tile costs it a load and a
// 64-bit address, which it has no instructions for, in every row.
#pragma once

#include "kernels/common/gpu/block.hpp"
#include "kernels/common/gpu/operands.hpp"
#include "kernels/common/gpu/tiling.hpp"

namespace jm::gpu {

template <class Config>
struct PaddedArgs : GemmArgs {
  using T = Stored<typename Config::T>;
  static constexpr Shape tile = Config::tile, block = Config::block;

  Tiling<Config> tiling;
  Panelled<const T> a_panels, b_panels;
  int k_blocks;

  // Places the operands, once the tiling is chosen. A may stay in place if it is whole blocks.
  Plan prepare(const Request& request, bool prefer_a_in_place) {
    Plan plan{.blocking = tiling.blocking()};
    Copies copies(request, plan);
    k_blocks = ceil_div(k, block.k);
    const Index padded_k = round_up(k, block.k);
    const bool a_is_whole = !request.problem.a_transposed && m % block.m == 0 && k == padded_k;
    a_panels = prefer_a_in_place && a_is_whole
                   ? in_place<T>(a, block.k)
                   : copies.of_a<T>({block.k, round_up(m, block.m), padded_k});
    b_panels = copies.of_b<T, b_group<Config>>({tile.n, padded_k, round_up(n, block.n)});
    return plan;
  }

  // For a sub-group outside C that may not leave. Where it has no rows or columns of its own it
  // reads the first ones, and `finish` drops its results.
  JM_INLINE Corner inside(Corner corner) const {
    return {corner.matrix, corner.row < m ? corner.row : 0, corner.column < n ? corner.column : 0};
  }

  JM_INLINE int staging_bytes() const {
    return tiling.down * tiling.across * finish_bytes_per_sub_group<tile>;
  }

  JM_INLINE void finish(const typename Config::Tiles& tiles, Block<Config>& acc, Corner corner,
                        sycl::sub_group group, std::byte* staging) const {
    finish_tiles<typename Config::T, tile, block.m / tile.m, block.n / tile.n>(
        tiles, acc.grid, *this, corner, group,
        staging + group.get_group_linear_id() * finish_bytes_per_sub_group<tile>);
  }
};

}  // namespace jm::gpu
