// What the blocked CPU kernel asks of a micro-kernel: one strip of A times one panel of B.
#pragma once

#include "tile/vocabulary.hpp"

namespace jm::cpu {

constexpr Index kLineBytes = 64;

// Memory that is needed soon. A few lines are fetched at every step, behind the arithmetic.
struct Upcoming {
  const std::byte* next = nullptr;
  Index lines_per_step = 0;
  Index line_stride = kLineBytes, step_stride = lines_per_step * kLineBytes;
};

// The strip of A is passed beside this, since it may lie in local or in global memory.
template <class PackedB, class Accumulator,
          auto b_space = sycl::access::address_space::global_space>
struct MicroTask {
  const PackedB* b;
  Index steps;
  const Accumulator* initial;  // step.m by step.n accumulators to start from, in local memory
  Accumulator* result;         // likewise, and may be the same
  Upcoming next_a, next_b;
};

}  // namespace jm::cpu
