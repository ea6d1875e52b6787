// The tile vocabulary on matrix hardware: each operation is one joint_matrix call.
#pragma once

#include "core/watch.hpp"
#include "tile/amd_faults.hpp"
#include "tile/vocabulary.hpp"

namespace jm {

namespace matrix = sycl::ext::oneapi::experimental::matrix;
namespace intel_matrix = sycl::ext::intel::experimental::matrix;

// Tiles, indexed with constants. The compiler dissolves this into plain values, while an array of
// tiles stays in SPIR-V as memory, which Intel's GPU compiler must then prove that it can remove.
template <class Tile, int count>
struct Chain {
  struct None {};
  Tile first;
  [[no_unique_address]] std::conditional_t<count == 1, None, Chain<Tile, count - 1>> rest;

  template <int i>
  JM_INLINE Tile& operator[](std::integral_constant<int, i>) {
    if constexpr (i == 0) {
      return first;
    } else {
      return rest[std::integral_constant<int, i - 1>{}];
    }
  }
};

template <class Arch_>
class NativeTiles {
  using Group = std::conditional_t<kCompilingForAmd, OnlySubGroup, sycl::sub_group>;
  template <class T>
  using Element = std::conditional_t<std::is_same_v<T, tf32>, matrix::precision::tf32, T>;
  template <Layout layout>
  static constexpr auto kLayout =
      layout == Layout::row_major      ? matrix::layout::row_major
      : layout == Layout::column_major ? matrix::layout::col_major
                                       : matrix::layout::ext_intel_packed;
  template <class T, matrix::use use, int rows, int columns, matrix::layout layout>
  using Tile = matrix::joint_matrix<Group, Element<T>, use, rows, columns, layout>;

 public:
  using Arch = Arch_;
  template <class OtherArch>
  using For = NativeTiles<OtherArch>;
  static constexpr const char* engine = "joint_matrix";
  static constexpr bool is_emulated = false;

  template <class T, int m, int k, Layout layout = Layout::row_major>
  using A = Tile<T, matrix::use::a, m, k, kLayout<layout>>;
  template <class T, int k, int n, Layout layout>
  using B = Tile<T, matrix::use::b, k, n, kLayout<layout>>;
  template <class T, int m, int n>
  using Accumulator = Tile<T, matrix::use::accumulator, m, n, matrix::layout::dynamic>;
  template <class T, int m, int n>
  using Sum = Accumulator<T, m, n>;  // its name in the first release

  template <class AnyTile, int count>
  using Several = Chain<AnyTile, count>;

  template <int count, class Body>
  JM_INLINE static void each(Body body) {
    unrolled<count>(body);
  }

  JM_INLINE NativeTiles(Item item, EmulatorState*, Span /*local*/ = {})
      : group_{item.get_sub_group()} {}

  template <class AccumulatorTile, class T>
  JM_INLINE void fill(AccumulatorTile& tile, T value) const {
    matrix::joint_matrix_fill(group_, tile, value);
  }

  template <class T, matrix::use use, size_t rows, size_t columns, matrix::layout layout,
            class From>
  JM_INLINE void load(matrix::joint_matrix<Group, T, use, rows, columns, layout>& tile, From source,
                      Index stride) const {
    if constexpr (use == matrix::use::accumulator) {
      matrix::joint_matrix_load(group_, tile, source, stride, matrix::layout::row_major);
    } else if constexpr (use == matrix::use::a && kCompilingForAmd) {
      load_a_as_transposed_b(group_, tile, source, stride);
    } else {
      matrix::joint_matrix_load(group_, tile, source, stride);
    }
  }

  template <class AccumulatorTile, class To>
  JM_INLINE void store(AccumulatorTile& tile, To target, Index stride) const {
    matrix::joint_matrix_store(group_, tile, target, stride, matrix::layout::row_major);
  }

  // In the checked operations, the tile's first element is at `row` and `column` of the surface.
  template <class AccumulatorTile, class T, class U>
  JM_INLINE void fill_checked(AccumulatorTile& tile, T value, Surface<U> within, int row,
                              int column) const {
    intel_matrix::joint_matrix_fill_checked(group_, tile, value, within.height, within.width, row,
                                            column);
  }

  template <class T, matrix::use use, size_t rows, size_t columns, matrix::layout layout, class U>
  JM_INLINE void load_checked(matrix::joint_matrix<Group, T, use, rows, columns, layout>& tile,
                              Surface<U> source, int row, int column) const {
    const auto [data, stride, height, width] = source;
    if constexpr (use == matrix::use::accumulator) {
      intel_matrix::joint_matrix_load_checked(group_, tile, in_global(data), stride,
                                              matrix::layout::row_major, height, width, row,
                                              column);
    } else {
      intel_matrix::joint_matrix_load_checked(group_, tile, in_global(data), stride, height, width,
                                              row, column);
    }
  }

  template <class AccumulatorTile, class T>
  JM_INLINE void store_checked(AccumulatorTile& tile, Surface<T> target, int row,
                               int column) const {
    const auto [data, stride, height, width] = target;
    intel_matrix::joint_matrix_store_checked(group_, tile, in_global(data), stride,
                                             matrix::layout::row_major, height, width, row, column);
  }

  // acc += a * b
  template <class AccumulatorTile, class ATile, class BTile>
  JM_INLINE void mad(AccumulatorTile& acc, const ATile& a, const BTile& b) const {
    matrix::joint_matrix_mad(group_, acc, a, b, acc);
  }

  // Calls change(element&) on every element, in no stated order.
  template <class AccumulatorTile, class Change>
  JM_INLINE void apply(AccumulatorTile& tile, Change change) const {
    if constexpr (requires { tile.spvm; }) {
      // Intel's GPU compiler reaches elements only in a tile that is a variable of its own, and
      // joint_matrix cannot be assigned.
      AccumulatorTile alone;
      alone.spvm = tile.spvm;
      matrix::joint_matrix_apply(group_, alone, change);
      tile.spvm = alone.spvm;
    } else {
      matrix::joint_matrix_apply(group_, tile, change);
    }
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
  Group group_;
};

}  // namespace jm
