// The tile vocabulary on matrix hardware: each operation is one joint_matrix call.
#pragma once

#include "core/watch.hpp"
#include "tile/vocabulary.hpp"

namespace jm {

namespace matrix = sycl::ext::oneapi::experimental::matrix;

template <class Arch_>
class NativeTiles {
  template <class T>
  using Element = std::conditional_t<std::is_same_v<T, tf32>, matrix::precision::tf32, T>;
  template <Layout layout>
  static constexpr auto kLayout =
      layout == Layout::row_major      ? matrix::layout::row_major
      : layout == Layout::column_major ? matrix::layout::col_major
                                       : matrix::layout::ext_intel_packed;
  template <class T, matrix::use use, int rows, int columns, matrix::layout layout>
  using Tile = matrix::joint_matrix<sycl::sub_group, Element<T>, use, rows, columns, layout>;

 public:
  using Arch = Arch_;
  static constexpr const char* engine = "joint_matrix";

  template <class T, int m, int k, Layout layout = Layout::row_major>
  using A = Tile<T, matrix::use::a, m, k, kLayout<layout>>;
  template <class T, int k, int n, Layout layout>
  using B = Tile<T, matrix::use::b, k, n, kLayout<layout>>;
  template <class T, int m, int n>
  using Sum = Tile<T, matrix::use::accumulator, m, n, matrix::layout::dynamic>;

  JM_INLINE NativeTiles(Item item, Watch*, Span /*local*/ = {}) : group_(item.get_sub_group()) {}

  template <class SumTile, class T>
  JM_INLINE void fill(SumTile& tile, T value) const {
    matrix::joint_matrix_fill(group_, tile, value);
  }

  template <class T, matrix::use use, size_t rows, size_t columns, matrix::layout layout,
            class From>
  JM_INLINE void load(matrix::joint_matrix<sycl::sub_group, T, use, rows, columns, layout>& tile,
                      From source, Index stride) const {
    if constexpr (use == matrix::use::accumulator) {
      matrix::joint_matrix_load(group_, tile, source, stride, matrix::layout::row_major);
    } else {
      matrix::joint_matrix_load(group_, tile, source, stride);
    }
  }

  template <class SumTile, class To>
  JM_INLINE void store(SumTile& tile, To target, Index stride) const {
    matrix::joint_matrix_store(group_, tile, target, stride, matrix::layout::row_major);
  }

  // sum += a * b
  template <class SumTile, class ATile, class BTile>
  JM_INLINE void mad(SumTile& sum, const ATile& a, const BTile& b) const {
    matrix::joint_matrix_mad(group_, sum, a, b, sum);
  }

  // Calls change(element&) on every element, in no stated order.
  template <class SumTile, class Change>
  JM_INLINE void apply(SumTile& tile, Change change) const {
    matrix::joint_matrix_apply(group_, tile, change);
  }

  template <int rows, int columns, CacheLevel level, class T>
  JM_INLINE void prefetch(PrefetchBlock<rows, columns, level>, const T* first, Index stride) const {
    const auto hint = [] {
      if constexpr (level == CacheLevel::l1) {
        return syclex::properties{syclex::prefetch_hint_L1};
      } else {
        return syclex::properties{syclex::prefetch_hint_L2};
      }
    }();
    matrix::joint_matrix_prefetch<rows, columns>(group_, const_cast<T*>(first), stride,
                                                 matrix::layout::row_major, hint);
  }

 private:
  sycl::sub_group group_;
};

}  // namespace jm
