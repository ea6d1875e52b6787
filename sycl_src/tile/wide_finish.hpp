// Bias, activation and conversion for a strip of C that passes through local memory, at any edge.
//
// It passes a piece at a time. A piece has a column for each lane of the sub-group, so that every
// store covers whole lines of a row: where C's rows are aligned a lane takes four neighbours and
// stores them at once, and where they are not it takes four rows of one column.
#pragma once

#include "tile/finish.hpp"

namespace jm {

// The parts for which inline assembly does better; see ptx::Math.
struct PortableMath {
  template <class Sum, class Body>
  JM_INLINE static void with_activation(Epilogue epilogue, Body body) {
    jm::with_activation<Sum>(epilogue, body);
  }
  JM_INLINE static int opaque(int value) { return value; }

  template <class Value>
  JM_INLINE static void store(Value* target, Value value) {
    *target = value;
  }
};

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
  using Sum = SumOf<T>;
  using Four = Vector<Sum, 4>;

 public:
  // All lanes call stage(piece), which puts that piece in local memory and returns a function from
  // (row, column) to a pointer; runs of four must be contiguous and aligned.
  template <class Stage>
  JM_INLINE static void write(const Output& c, Strip strip, unsigned lane, int pieces,
                              Stage stage) {
    const auto write_all = [&](auto wide, int top, int column) JM_LAMBDA {
#pragma nounroll
      for (int piece = 0; piece < pieces; ++piece) {
        const auto staged = stage(piece);
        if (piece * lanes + column >= strip.columns_inside) continue;
        write_column<wide>(c, strip, top, piece * lanes + column,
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
  template <bool wide, class Staged>
  JM_INLINE static void write_column(const Output& c, Strip strip, int top, int column,
                                     Staged staged) {
    Four bias = 0;
    if (c.bias) {
      const Sum* own = in_global(static_cast<const Sum*>(c.bias)).get_raw() + strip.column + column;
      bias = wide ? *reinterpret_cast<const Four*>(own) : Four(*own);
    }
    Sum values[rows];
    unrolled<rows / 4>([&](int i) JM_LAMBDA {
      Four four;
      if constexpr (wide) four = *reinterpret_cast<const Four*>(staged(top + 4 * i));
      unrolled<4>([&](int j) JM_LAMBDA {
        values[4 * i + j] = (wide ? four[j] : *staged(top + 4 * i + j)) + bias[j];
      });
    });
    Math::template with_activation<Sum>(c.epilogue, [&](auto activation) JM_LAMBDA {
      unrolled<rows>([&](int i) JM_LAMBDA { values[i] = activation(values[i]); });
    });
    // Left to itself the optimiser keeps a pointer for each store and type across the pieces.
    const int stride = Math::opaque(strip.stride);
    const Index offset = strip.first + Index{top} * stride + column;
    with_output_type<T>(c.type, [&]<class Out>(Out) JM_LAMBDA {
      constexpr int kApart = wide ? 4 : 1;
      Out* first = in_global(static_cast<Out*>(c.data)).get_raw() + offset;
      unrolled<rows / kApart>([&](int i) JM_LAMBDA {
        Out* target = first + Index{stride} * (i * kApart);
        if (i * kApart < strip.rows_inside - top) store<wide>(target, values + i * kApart);
      });
    });
  }

  template <bool wide, class Out>
  JM_INLINE static void store(Out* target, const Sum* values) {
    if constexpr (wide) {
      using Bits = std::conditional_t<sizeof(Out) == 2, std::uint16_t, std::uint32_t>;
      Vector<Bits, 4> bits;
      unrolled<4>([&](int i) JM_LAMBDA { bits[i] = sycl::bit_cast<Bits>(narrow<Out>(values[i])); });
      Math::store(reinterpret_cast<Vector<Bits, 4>*>(target), bits);
    } else {
      Math::store(target, narrow<Out>(*values));
    }
  }
};

}  // namespace jm
