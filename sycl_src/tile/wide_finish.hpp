// The epilogue for a strip of C that passes through local memory, at any edge.
//
// It passes a piece at a time. A piece has a column for each lane of the sub-group, so that every
// store covers whole lines of a row: where C's rows are aligned a lane takes four neighbours and
// stores them at once, and where they are not it takes four rows of one column.
#pragma once

#include "tile/finish.hpp"

namespace jm {

// Where a strip goes, and how much of it lies inside C. Either count may be negative.
struct Strip {
  Index first;  // counted in elements from the start of C
  int stride, column, rows_inside, columns_inside;

  JM_INLINE static Strip at(const GemmArgs& args, int matrix, int row, int column, int width) {
    const int m = args.m, n = args.n;
    return {(Index{matrix} * m + row) * n + column, n, column, m - row,
            sycl::min(width, n - column)};
  }
};

template <class T, class Math, int rows, int lanes>
class WideFinish {
  using Accumulator = AccumulatorOf<T>;
  using Four = Vector<Accumulator, 4>;

 public:
  // All lanes call stage(piece), which puts that piece in local memory and returns a function from
  // (row, column) to a pointer; runs of four must be contiguous and aligned.
  template <class Stage>
  JM_INLINE static void write(const Output& c, Strip strip, unsigned lane, int pieces, Stage stage,
                              Accumulator scale = 1) {
    const auto write_all = [&](auto wide, int top, int column) JM_LAMBDA {
#pragma nounroll
      for (int piece = 0; piece < pieces; ++piece) {
        const auto staged = stage(piece);
        if (piece * lanes + column >= strip.columns_inside) continue;
        write_column<wide>(c, strip, top, piece * lanes + column, scale,
                           [&](int row) JM_LAMBDA { return staged(row, column); });
      }
    };
    if (strip.stride % 4 == 0) {
      write_all(std::true_type{}, lane / (lanes / 4), lane % (lanes / 4) * 4);
    } else {
      write_all(std::false_type{}, 0, lane);
    }
  }

 private:
  // Value i is in column `column + i % 4` of every fourth row if `wide`, and else in row i.
  template <bool wide, class Staged>
  JM_INLINE static void write_column(const Output& c, Strip strip, int top, int column,
                                     Accumulator scale, Staged staged) {
    Accumulator values[rows];
    unrolled<rows / 4>([&](int i) JM_LAMBDA {
      Four four;
      if constexpr (wide) four = *reinterpret_cast<const Four*>(staged(top + 4 * i));
      unrolled<4>([&](int j)
                      JM_LAMBDA { values[4 * i + j] = wide ? four[j] : *staged(top + 4 * i + j); });
    });

    const auto bias_of = [&](const Accumulator* bias, int i) JM_LAMBDA {
      const Accumulator* own = in_global(bias).get_raw() + strip.column + column;
      return (wide ? *reinterpret_cast<const Four*>(own) : Four(*own))[i % 4];
    };
    // Left to itself the optimiser keeps a pointer for each store and type across the pieces.
    const int stride = Math::opaque(strip.stride);
    const Index offset = strip.first + Index{top} * stride + column;
    const auto store_rows = [&]<class Bits>(Bits* start, const Bits(&bits)[rows]) JM_LAMBDA {
      constexpr int kApart = wide ? 4 : 1;
      Bits* first = in_global(start).get_raw() + offset;
      unrolled<rows / kApart>([&](int i) JM_LAMBDA {
        const int row = i * kApart;
        if (row < strip.rows_inside - top) store<wide>(first + Index{stride} * row, bits + row);
      });
    };
    apply_epilogue<T, Math>(c, values, scale, bias_of, store_rows);
  }

  template <bool wide, class Bits>
  JM_INLINE static void store(Bits* target, const Bits* bits) {
    if constexpr (wide) {
      using Word = Vector<Bits, 4>;
      Math::store(reinterpret_cast<Word*>(target), Word{bits[0], bits[1], bits[2], bits[3]});
    } else {
      Math::store(target, *bits);
    }
  }
};

}  // namespace jm
