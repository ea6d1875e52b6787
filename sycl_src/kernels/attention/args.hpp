// What an attention kernel is given: out = softmax(scale Q K^T) V, for each matrix.
//
// Q and the output are dense (matrices, queries, head_size) arrays, and K and V are dense
// (matrices, keys, head_size). Heads that share their keys lie one after another, so a kernel takes
// all their queries as one matrix. Plain data: it is copied byte for byte to any backend.
#pragma once

#include <cmath>
#include <numbers>

#include "core/plan.hpp"

namespace jm::attention {

// Adds to a kernel's description what all attention kernels share.
inline KernelInfo as_attention(KernelInfo info) {
  info.op = "attention";
  info.typical = {4096, 4096, 64};
  return info;
}

// A kernel that has run-time blocking or packed copies derives from this.
struct Args {
  const void *q, *k, *v;
  float* out;
  Index matrices, queries, keys, head_size;
  float log2_scale;  // a product of Q and K times this is the score in powers of two
  bool causal;       // query i sees keys 0 to i; for the kernels that take no Mask
  EmulatorState* watch;

  static Args of(const Request& request) {
    const Problem& problem = request.problem;
    const double scale = problem.scale ? problem.scale : 1 / std::sqrt(double(problem.k));
    return {.q = request.buffers.a.data,
            .k = request.buffers.b.data,
            .v = request.buffers.v.data,
            .out = reinterpret_cast<float*>(request.buffers.c.data),
            .matrices = problem.b_batch,
            .queries = problem.batch / problem.b_batch * problem.m,
            .keys = problem.n,
            .head_size = problem.k,
            .log2_scale = float(std::numbers::log2e * scale),
            .causal = problem.causal,
            .watch = request.watch};
  }

  template <class T>
  JM_INLINE const T* q_at(Index matrix, Index query) const {
    return static_cast<const T*>(q) + (matrix * queries + query) * head_size;
  }
  JM_INLINE float* out_at(Index matrix, Index query) const {
    return out + (matrix * queries + query) * head_size;
  }

  // As batches of matrices, for the kernels that pack.
  JM_INLINE Operand q_operand() const { return {q, queries * head_size, head_size, 1}; }
  Operand k_operand() const { return {k, keys * head_size, head_size, 1}; }
  Operand v_operand() const { return {v, keys * head_size, head_size, 1}; }
};

}  // namespace jm::attention
