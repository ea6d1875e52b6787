// An operand in memory, as lines of contiguous elements, whatever layout the family's tiles want.
#pragma once

#include "tile/vocabulary.hpp"

namespace jm::ladder {

// Where element (row, column) lies. For a whole block's rows and columns, that is its extent.
template <class T, Layout layout>
struct Lines {
  static constexpr int kGroup = layout == Layout::vnni ? vnni_factor<T> : 1;

  static constexpr Index line(Index row, Index column) {
    return layout == Layout::column_major ? column : row / kGroup;
  }
  static constexpr Index along(Index row, Index column) {
    return layout == Layout::column_major ? row : column * kGroup;
  }
};

template <class T, Layout layout, sycl::access::address_space space>
struct Matrix {
  const Stored<T>* first;
  Index stride;  // from line to line

  // The matrix that starts at that element. With VNNI, the row must start a group.
  JM_INLINE Matrix from(Index row, Index column) const {
    using Place = Lines<T, layout>;
    return {first + Place::line(row, column) * stride + Place::along(row, column), stride};
  }

  JM_INLINE auto at(Index row, Index column) const {
    return in_space<space>(from(row, column).first);
  }

  template <class Tiles, class Tile>
  JM_INLINE void load_into(Tile& tile, const Tiles& tiles) const {
    tiles.load(tile, in_space<space>(first), stride);
  }
};

template <class T, Layout layout>
using GlobalMatrix = Matrix<T, layout, sycl::access::address_space::global_space>;
template <class T, Layout layout>
using LocalMatrix = Matrix<T, layout, sycl::access::address_space::local_space>;

}  // namespace jm::ladder
