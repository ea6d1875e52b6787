// What the blocked CPU kernel asks of a micro-kernel: one strip of A times one panel of B.
#pragma once

#include "tile/vocabulary.hpp"

namespace jm::cpu {

constexpr Index kLineBytes = 64;

JM_INLINE std::byte* on_a_cache_line(std::byte* address) {
  return address + (-reinterpret_cast<Index>(address) & (kLineBytes - 1));
}

// Memory that is needed soon. A few lines are fetched at every step, behind the arithmetic.
struct Upcoming {
  const std::byte* next = nullptr;
  Index lines_per_step = 0;
  Index line_stride = kLineBytes, step_stride = lines_per_step * kLineBytes;
};

// A strip of A. Strides count elements.
template <class T>
struct Strip {
  const T* first;
  Index row_stride, step_stride;
};

// One that is laid out as pack_a.hpp describes.
template <Shape step, class T>
JM_INLINE Strip<T> packed_strip(const T* first, Index rows = step.m) {
  return {first, step.k, rows * step.k};
}

// A CPU has one kind of memory, so each of these may lie in local or in global memory.
template <class PackedA, class PackedB, class Accumulator>
struct MicroTask {
  Strip<PackedA> a;
  const PackedB* b;
  Index steps;
  const Accumulator* initial;  // step.m by step.n, or null to start from zeros
  Accumulator* result;         // may be the same
  Index result_stride;
  Upcoming next_a, next_b;
  bool prefetches_b;  // from L2 to L1, a step ahead
};

// What a micro-kernel is given to call at every step, when there is nothing else to do.
struct Idle {
  JM_INLINE void operator()() const {}
};

}  // namespace jm::cpu
