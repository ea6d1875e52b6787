// A block in local memory for int8 on NVIDIA, whose tiles are only one 16-byte word deep.
//
// WMMA wants every tile on a 32-byte boundary, which every other word of a line is not. So each
// slice of K has a place of its own, with one word for each line.
#pragma once

#include "kernels/gemm/ladder/stage.hpp"

namespace jm::ladder {

template <class Config, Layout layout, int rows, int columns>
struct SlicedBlock : PaddedBlock<Config, layout, rows, columns> {
  using T = typename Config::T;
  using Base = PaddedBlock<Config, layout, rows, columns>;
  using Base::kLines, Base::kLinesAtOnce, Base::kWords;
  static constexpr int kDepth = per_word<Stored<T>>;
  static constexpr int kSlice = kLines + 2;  // so that slices start in different banks
  static constexpr int size = kWords * kSlice;
  static_assert(Config::tile.k == kDepth, "a tile lies in one slice");

  JM_INLINE static LocalMatrix<T, layout> matrix(const Word* first, unsigned /*id*/, int row,
                                                 int column) {
    using Place = Lines<T, layout>;
    const Word* word =
        first + Place::along(row, column) / kDepth * kSlice + Place::line(row, column);
    return {reinterpret_cast<const Stored<T>*>(word), kDepth};
  }

  JM_INLINE static Word* target(Word* first, unsigned id, int copy) {
    return first + (id % kWords * kSlice + id / kWords) + copy * kLinesAtOnce;
  }
};

}  // namespace jm::ladder
