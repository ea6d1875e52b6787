// Packs A into strips. A strip is `step.m` rows; along K it is a run of step.m by step.k pieces,
// each row-major, so that a micro-kernel reads it from front to back.
//
// K is padded with zeros. Rows past the end of A feed only rows of C that are never stored, so
// tiles and dot products leave them as they are. Widened rows are zeroed, since stray denormals
// would slow a multiply-add.
#pragma once

#include "core/convert.hpp"
#include "core/entry.hpp"
#include "core/vector.hpp"

namespace jm::cpu {

// Packs `steps` pieces of the strip whose first element is A(row, first_k); each must begin
// inside K. A piece may be given room for fewer rows than step.m, if A has no more.
template <class Micro>
JM_INLINE void pack_strip(const GemmArgs& args, Index matrix, Index row, Index first_k, Index steps,
                          typename Micro::PackedA* strip, Index piece_rows = Micro::step.m) {
  using T = typename Micro::Element;
  using Packed = typename Micro::PackedA;
  constexpr Shape step = Micro::step;
  using Row = Vector<BitsOf<Packed>, step.k>;  // of a piece
  const auto row_at = [](const T* source) JM_LAMBDA {
    if constexpr (std::is_same_v<T, Packed>) {
      return load_vector<Row>(source);
    } else {
      return __builtin_bit_cast(Row, load_widened(source));
    }
  };

  const Index rows = sycl::min<Index>(step.m, args.m - row), piece = piece_rows * step.k;
  const Index depth = sycl::min(steps * step.k, args.k - first_k);
  const Index row_stride = args.a.row_stride, column_stride = args.a.column_stride;
  const T* source = args.a.at<T>(matrix, row, first_k);

  const Index vector_steps = column_stride == 1 ? depth / step.k : 0;
  for (Index r = 0; r < rows; ++r) {
    for (Index s = 0; s < vector_steps; ++s) {
      store_vector(strip + s * piece + r * step.k, row_at(source + r * row_stride + s * step.k));
    }
  }
  if constexpr (std::is_same_v<Packed, AccumulatorOf<T>>) {
    for (Index r = rows; r < piece_rows; ++r) {
      for (Index s = 0; s < steps; ++s) store_vector(strip + s * piece + r * step.k, Row(0));
    }
  }
  for (Index s = vector_steps; s < steps; ++s) {
    const Index count = sycl::min<Index>(step.k, depth - s * step.k);
    Row inside;
    unrolled<step.k>([&](int i) JM_LAMBDA { inside[i] = i; });
    inside = __builtin_bit_cast(Row, inside < BitsOf<Packed>(count));
    for (Index r = 0; r < rows; ++r) {
      const T* from = source + r * row_stride + s * step.k * column_stride;
      Packed* to = strip + s * piece + r * step.k;
      // The end of a row is read along with the start of the rows below it, where there are some.
      if (column_stride == 1 && (args.m - 1 - row - r) * row_stride >= step.k) {
        store_vector(to, row_at(from) & inside);
        continue;
      }
      store_vector(to, Row(0));
      for (Index i = 0; i < count; ++i) to[i] = convert<Packed>(from[i * column_stride]);
    }
  }
}

// All of A at once, one strip per work-item.
template <class Micro>
struct PackAhead {
  struct Args : GemmArgs {
    typename Micro::PackedA* target;
  };
  static constexpr auto properties = kOneWorkItem;

  JM_INLINE static void run(const Args& args, Item item, std::byte*) {
    constexpr Shape step = Micro::step;
    const Index strips = ceil_div(args.m, step.m), steps = ceil_div(args.k, step.k);
    const Index id = item.get_group(0);
    pack_strip<Micro>(args, id / strips, id % strips * step.m, 0, steps,
                      args.target + id * steps * step.m * step.k);
  }
};

}  // namespace jm::cpu
