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

// C is dense and row-major. The bias is null, or one value of the sum's type per column.
struct Output {
  void* data;
  const void* bias;
  Type type;
  Epilogue epilogue;
};

// A kernel that has run-time blocking derives from this and adds its own fields.
struct GemmArgs {
  Operand a, b;
  Output c;
  Index m, n, k, batch;
  Watch* watch;

  template <class T>
  JM_INLINE T* c_at(Index matrix, Index row, Index column) const {
    return static_cast<T*>(c.data) + (matrix * m + row) * n + column;
  }
};

}  // namespace jm
