// What the blocked CPU kernel asks of a micro-kernel: one strip of A times one panel of B.
#pragma once

#include "core/types.hpp"

namespace jm::cpu {

constexpr Index kLineBytes = 64;

// Memory that is needed soon. A few lines are fetched at every step, behind the arithmetic.
struct Upcoming {
  const std::byte* next = nullptr;
  Index lines_per_step = 0;
};

template <class Packed, class Sum>
struct MicroTask {
  const Packed *a, *b;
  Index steps;
  const Sum* initial;  // step.m by step.n sums to start from
  Sum* result;         // may be the same
  Upcoming next_a, next_b;
};

}  // namespace jm::cpu
