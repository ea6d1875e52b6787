// The end of a CPU kernel: bias, activation and conversion for a small block of stored sums.
#pragma once

#include "core/args.hpp"
#include "epilogue.hpp"

namespace jm::cpu {

template <class Out, class Sum>
JM_INLINE auto narrowed(Vector<Sum> value) {
  if constexpr (std::is_same_v<Out, bf16>) {
    const auto bits = __builtin_bit_cast(Vector<std::uint32_t>, value);
    const auto nearest_even = bits + 0x7fffu + (bits >> 16 & 1u);
    return __builtin_convertvector((value == value ? nearest_even : bits) >> 16,
                                   Vector<std::uint16_t>);
  } else if constexpr (std::is_same_v<Out, fp16>) {
    return __builtin_convertvector(value, Vector<_Float16>);
  } else {
    return value;
  }
}

// Where a block of sums belongs in C, and how much of it lies inside.
struct Window {
  Index matrix, row, column;
  int rows, columns;
};

template <class T, int width, class Out, class Activation>
JM_INLINE void finish_as(const SumOf<T>* sums, const GemmArgs& args, Window window, bool stream,
                         Activation activation) {
  using Sum = SumOf<T>;
  constexpr int kVectors = width / kLanes;
  const Index n = args.n;
  Out* out = args.c_at<Out>(window.matrix, window.row, window.column);

  Vector<Sum> bias[kVectors] = {};
  if (const auto* all = static_cast<const Sum*>(args.c.bias)) {
    Sum padded[width] = {};
    for (int i = 0; i < window.columns; ++i) padded[i] = all[window.column + i];
    unrolled<kVectors>([&](int j)
                           JM_LAMBDA { bias[j] = load_vector<Vector<Sum>>(padded + j * kLanes); });
  }
  const auto for_vectors = [&](auto store) JM_LAMBDA {
    for (int row = 0; row < window.rows; ++row) {
      unrolled<kVectors>([&](int j) JM_LAMBDA {
        const auto sum = load_vector<Vector<Sum>>(sums + row * width + j * kLanes);
        store(out + row * n, j * kLanes, narrowed<Out, Sum>(activation(sum + bias[j])));
      });
    }
  };

  if (window.columns < width) {
    for_vectors([&](Out* row, int column, auto value) JM_LAMBDA {
      const int count = sycl::min(window.columns - column, kLanes);
      if (count == kLanes) return store_vector(row + column, value);
      for (int i = 0; i < count; ++i) row[column + i] = sycl::bit_cast<Out>(value[i]);
    });
  } else if (stream) {
    for_vectors([](Out* row, int column, auto value) JM_LAMBDA {
      __builtin_nontemporal_store(value, reinterpret_cast<decltype(value)*>(row + column));
    });
  } else {
    for_vectors([](Out* row, int column, auto value)
                    JM_LAMBDA { store_vector(row + column, value); });
  }
}

// `sums` has rows of `width`. Streaming stores need every row of C on a 64-byte boundary.
template <class T, int width>
JM_INLINE void finish(const SumOf<T>* sums, const GemmArgs& args, Window window, bool stream) {
  with_output_type<T>(args.c.type, [&]<class Out>(Out) JM_LAMBDA {
    with_activation<SumOf<T>>(args.c.epilogue, [&](auto activation) JM_LAMBDA {
      finish_as<T, width, Out>(sums, args, window, stream, activation);
    });
  });
}

}  // namespace jm::cpu
