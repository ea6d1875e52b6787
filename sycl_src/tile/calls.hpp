// The tile vocabulary: each operation is one joint_matrix call.
//
// The calls are not qualified, so the tile's type decides whether they go to the compiler's
// joint_matrix or to the one in software/. An emulated kernel makes the very calls that hardware gets.
#pragma once

#include "core/watch.hpp"
#include "tile/amd_faults.hpp"
#include "tile/vocabulary.hpp"

namespace jm {

namespace matrix = sycl::ext::oneapi::experimental::matrix;
namespace intel_matrix = sycl::ext::intel::experimental::matrix;

template <class Arch_, class Group,
          template <class, class, matrix::use, size_t, size_t, matrix::layout> class JointMatrix>
class TileCalls {
  using Site = software::Site;  // of the caller, for the emulator's messages
  template <class T>
  using Element = std::conditional_t<std::is_same_v<T, tf32>, matrix::precision::tf32, T>;
  template <Layout layout>
  static constexpr auto kLayout =
      layout == Layout::row_major      ? matrix::layout::row_major
      : layout == Layout::column_major ? matrix::layout::col_major
                                       : matrix::layout::ext_intel_packed;
  template <class T, matrix::use use, int rows, int columns, matrix::layout layout>
  using Tile = JointMatrix<Group, Element<T>, use, rows, columns, layout>;

 public:
  using Arch = Arch_;

  template <class T, int m, int k, Layout layout = Layout::row_major>
  using A = Tile<T, matrix::use::a, m, k, kLayout<layout>>;
  template <class T, int k, int n, Layout layout>
  using B = Tile<T, matrix::use::b, k, n, kLayout<layout>>;
  template <class T, int m, int n>
  using Accumulator = Tile<T, matrix::use::accumulator, m, n, matrix::layout::dynamic>;
  template <class T, int m, int n>
  using Sum = Accumulator<T, m, n>;  // its name in the first release

  JM_INLINE explicit TileCalls(Group group) : group_(group) {}

  template <class AccumulatorTile, class T>
  JM_INLINE void fill(AccumulatorTile& tile, T value, Site site = {}) const {
    joint_matrix_fill(at(site), tile, value);
  }

  template <class T, matrix::use use, size_t rows, size_t columns, matrix::layout layout,
            class From>
  JM_INLINE void load(JointMatrix<Group, T, use, rows, columns, layout>& tile, From source,
                      Index stride, Site site = {}) const {
    if constexpr (use == matrix::use::accumulator) {
      joint_matrix_load(at(site), tile, source, stride, matrix::layout::row_major);
    } else if constexpr (use == matrix::use::a && std::is_same_v<Group, OnlySubGroup>) {
      load_a_as_transposed_b(group_, tile, source, stride);
    } else {
      joint_matrix_load(at(site), tile, source, stride);
    }
  }

  template <class AccumulatorTile, class To>
  JM_INLINE void store(AccumulatorTile& tile, To target, Index stride, Site site = {}) const {
    joint_matrix_store(at(site), tile, target, stride, matrix::layout::row_major);
  }

  // In the checked operations, the tile's first element is at `row` and `column` of the surface.
  template <class AccumulatorTile, class T, class U>
  JM_INLINE void fill_checked(AccumulatorTile& tile, T value, Surface<U> within, int row,
                              int column, Site site = {}) const {
    using intel_matrix::joint_matrix_fill_checked;
    joint_matrix_fill_checked(at(site), tile, value, within.height, within.width, row, column);
  }

  template <class T, matrix::use use, size_t rows, size_t columns, matrix::layout layout, class U>
  JM_INLINE void load_checked(JointMatrix<Group, T, use, rows, columns, layout>& tile,
                              Surface<U> source, int row, int column, Site site = {}) const {
    using intel_matrix::joint_matrix_load_checked;
    const auto [data, stride, height, width] = source;
    if constexpr (use == matrix::use::accumulator) {
      joint_matrix_load_checked(at(site), tile, in_global(data), stride, matrix::layout::row_major,
                                height, width, row, column);
    } else {
      joint_matrix_load_checked(at(site), tile, in_global(data), stride, height, width, row,
                                column);
    }
  }

  template <class AccumulatorTile, class T>
  JM_INLINE void store_checked(AccumulatorTile& tile, Surface<T> target, int row, int column,
                               Site site = {}) const {
    using intel_matrix::joint_matrix_store_checked;
    const auto [data, stride, height, width] = target;
    joint_matrix_store_checked(at(site), tile, in_global(data), stride, matrix::layout::row_major,
                               height, width, row, column);
  }

  // acc += a * b
  template <class AccumulatorTile, class ATile, class BTile>
  JM_INLINE void mad(AccumulatorTile& acc, const ATile& a, const BTile& b, Site site = {}) const {
    joint_matrix_mad(at(site), acc, a, b, acc);
  }

  // Calls change(element&) on every element, in no stated order.
  template <class AccumulatorTile, class Change>
  JM_INLINE void apply(AccumulatorTile& tile, Change change, Site site = {}) const {
    if constexpr (requires { tile.spvm; }) {
      // Intel's GPU compiler reaches elements only in a tile that is a variable of its own, and
      // joint_matrix cannot be assigned.
      AccumulatorTile alone;
      alone.spvm = tile.spvm;
      joint_matrix_apply(at(site), alone, change);
      tile.spvm = alone.spvm;
    } else {
      joint_matrix_apply(at(site), tile, change);
    }
  }

  template <int rows, int columns, CacheLevel level, class T>
  JM_INLINE void prefetch(PrefetchBlock<rows, columns, level>, const T* first, Index stride,
                          Site site = {}) const {
    using matrix::joint_matrix_prefetch;
    const auto hint = [] {
      if constexpr (level == CacheLevel::l1) {
        return syclex::properties{syclex::prefetch_hint_L1};
      } else {
        return syclex::properties{syclex::prefetch_hint_L2};
      }
    }();
    joint_matrix_prefetch<rows, columns>(at(site), const_cast<T*>(first), stride,
                                         matrix::layout::row_major, hint);
  }

 private:
  JM_INLINE Group at(Site site) const {
    Group group = group_;
    if constexpr (requires { group.site; }) group.site = site;
    return group;
  }

  Group group_;
};

}  // namespace jm
