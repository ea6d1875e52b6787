// The instructions that a softmax in registers is made of.
#pragma once

#include "ptx/math.hpp"
#include "ptx/memory.hpp"

namespace jm::attention {

// As unrolled(), for a body that needs no constant. Long loops compile faster this way.
template <int count, class Body>
JM_INLINE void for_each(Body body) {
#pragma unroll
  for (int i = 0; i < count; ++i) body(i);
}

}  // namespace jm::attention

namespace jm::attention::nvidia {

using namespace ptx;

// 2^(x * scale + shift) within 0.2%, for an exponent from -23 to 9. A lower one counts as -23.
JM_INLINE float small_exp2(float x, float scale, float shift) {
  constexpr float kLeast = -23, kSpan = 32, kRounder = 0x1.8p23f + kLeast;
  constexpr float kFit[] = {0.23842895f, 0.70344802f, 1.00044314f};
  float share = 0;  // of the span; an instruction can clamp its result to 0 to 1 for nothing
  JM_PURE_PTX("fma.rn.sat.f32 %0, %1, %2, %3;" : "=f"(share) : "f"(x), "f"(scale / kSpan),
              "f"(shift / kSpan - kLeast / kSpan));
  const float whole = __builtin_fmaf(share, kSpan, kRounder);  // in its lowest bits
  const float power = polynomial(__builtin_fmaf(share, kSpan, kRounder - whole), kFit);
  return sycl::bit_cast<float>(sycl::bit_cast<std::uint32_t>(power) +
                               (sycl::bit_cast<std::uint32_t>(whole) << 23));
}

// Over the four lanes that share a row.
JM_INLINE float most_in_row(float value) {
  value = max_or_nan(value, from_partner(value, 1));
  return max_or_nan(value, from_partner(value, 2));
}

JM_INLINE float sum_in_row(float value) {
  value += from_partner(value, 1);
  return value + from_partner(value, 2);
}

}  // namespace jm::attention::nvidia
