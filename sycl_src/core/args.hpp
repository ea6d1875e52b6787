// What a GEMM kernel is given. Plain data: it is copied byte for byte to any backend.
#pragma once

#include "core/types.hpp"
#include "core/watch.hpp"

namespace jm {

// A batch of matrices. Strides count elements; a batch stride of 0 broadcasts.
struct Operand {
  const void* data;
  Index batch_stride, row_stride, column_stride;

  template <class T>
  JM_INLINE const T* at(Index batch, Index row, Index column) const {
    return static_cast<const T*>(data) + batch * batch_stride + row * row_stride +
           column * column_stride;
  }

  Operand transposed() const { return {data, batch_stride, column_stride, row_stride}; }
};

// C is dense and row-major. It gets epilogue(scale() * A * B + bias), as `type`.
struct Output {
  void* data;
  const void* bias;  // null, or one value of the accumulator's type for each column
  Type type;
  Epilogue epilogue;
  const float* scales;  // A's and B's; null unless their format has a scale for the whole tensor

  JM_INLINE float scale() const { return scales ? scales[0] * scales[1] : 1.f; }
};

// A kernel that has run-time blocking derives from this and adds its own fields.
struct GemmArgs {
  Operand a, b;
  Output c;
  Index m, n, k, batch;
  EmulatorState* watch;  // for the constructor of a kernel's Tiles

  template <class T>
  JM_INLINE T* c_at(Index matrix, Index row, Index column) const {
    return static_cast<T*>(c.data) + (matrix * m + row) * n + column;
  }
};

}  // namespace jm
