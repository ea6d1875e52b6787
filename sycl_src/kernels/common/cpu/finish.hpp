// The end of a CPU kernel: the epilogue for a small block of stored accumulators.
#pragma once

#include "core/args.hpp"
#include "epilogue.hpp"

namespace jm::cpu {

// Where a block of accumulators belongs in C, and how much of it lies inside.
struct Window {
  Index matrix, row, column;
  int rows, columns;
};

// Stores the first `count` lanes. Were the plain stores not volatile, the compiler would merge the
// streaming one with them, and call memcpy for the lanes.
template <class Bits>
JM_INLINE void store_lanes(Bits* target, Vector<Bits> bits, int count, bool stream) {
  typedef Vector<Bits> Unaligned __attribute__((aligned(1), may_alias));
  if (count < kLanes) {
    Bits lanes[kLanes];
    store_vector(lanes, bits);
#pragma nounroll
    for (int i = 0; i < count; ++i) static_cast<volatile Bits*>(target)[i] = lanes[i];
  } else if (stream) {
    __builtin_nontemporal_store(bits, reinterpret_cast<Vector<Bits>*>(target));
  } else {
    *reinterpret_cast<volatile Unaligned*>(target) = bits;
  }
}

// `acc` points to a row of a piece, whose rows are piece.n long, and to an even one if they pair up.
// Streaming stores need every row of C on a 64-byte boundary.
template <class T, Shape piece>
JM_INLINE void finish(const AccumulatorOf<T>* acc, const GemmArgs& args, Window window, bool stream,
                      AccumulatorOf<T> scale = 1) {
  using Accumulator = AccumulatorOf<T>;
  // Two rows at once share the choice of epilogue and its constants.
  constexpr int width = piece.n, rows_at_once = piece.m % 2 ? 1 : 2;
  constexpr int kAcross = width / kLanes, kVectors = rows_at_once * kAcross;
  const Output c = args.c;
  const Index n = args.n;

  // Whole vectors of the bias are read, so at the edge of C it is copied first.
  const Accumulator* own_bias = static_cast<const Accumulator*>(c.bias) + window.column;
  Accumulator padded_bias[width];
  if (c.bias && window.columns < width) {
#pragma nounroll
    for (int i = 0; i < width; ++i) padded_bias[i] = own_bias[sycl::min(i, window.columns - 1)];
    own_bias = padded_bias;
  }
  const auto bias_of = [&](const Accumulator*, int j)
                           JM_LAMBDA { return load_widened(own_bias + j % kAcross * kLanes); };

  Index first = (window.matrix * args.m + window.row) * n + window.column;
  for (int rows_left = window.rows; rows_left > 0; rows_left -= rows_at_once) {
    Vector<Accumulator> values[kVectors];
    unrolled<kVectors>([&](int j) JM_LAMBDA { values[j] = load_widened(acc + j * kLanes); });
    apply_epilogue<T>(c, values, scale, bias_of, [&](auto* start, const auto& bits) JM_LAMBDA {
      unrolled<kVectors>([&](int j) JM_LAMBDA {
        const int row = j / kAcross, column = j % kAcross * kLanes;
        if (row >= rows_left) return;
        store_lanes(start + first + row * n + column, bits[j], window.columns - column, stream);
      });
    });
    acc += rows_at_once * width;
    first += rows_at_once * n;
  }
}

}  // namespace jm::cpu
