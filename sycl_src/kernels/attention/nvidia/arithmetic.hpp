// The instructions that a softmax in registers is made of.
#pragma once

#include "tile/ptx.hpp"

namespace jm::attention {

// As unrolled(), for a body that needs no constant. Long loops compile faster this way.
template <int count, class Body>
JM_INLINE void for_each(Body body) {
#pragma unroll
  for (int i = 0; i < count; ++i) body(i);
}

}  // namespace jm::attention

namespace jm::attention::nvidia {

// NaN if either is.
JM_INLINE float larger(float x, float y) {
  JM_PURE_PTX("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
  return x;
}

JM_INLINE float exp2(float x) {
  JM_PURE_PTX("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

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

JM_INLINE float reciprocal(float x) {
  JM_PURE_PTX("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// The first value goes to the lowest bits.
JM_INLINE std::uint32_t to_bf16(float first, float second) {
  std::uint32_t word = 0;
  JM_PURE_PTX("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(first), "f"(second));
  return word;
}

JM_INLINE std::uint32_t to_e4m3(float first, float second, float third, float fourth) {
  std::uint16_t low = 0, high = 0;
  std::uint32_t word = 0;
  JM_PURE_PTX("cvt.rn.satfinite.e4m3x2.f32 %0, %2, %1;" : "=h"(low) : "f"(first), "f"(second));
  JM_PURE_PTX("cvt.rn.satfinite.e4m3x2.f32 %0, %2, %1;" : "=h"(high) : "f"(third), "f"(fourth));
  JM_PURE_PTX("mov.b32 %0, {%1, %2};" : "=r"(word) : "h"(low), "h"(high));
  return word;
}

JM_INLINE bool in_any_lane(bool holds) {
  int any = holds;
  JM_PTX(
      "{ .reg .pred p; setp.ne.b32 p, %0, 0; vote.sync.any.pred p, p, -1;\n"
      "selp.b32 %0, 1, 0, p; }" : "+r"(any));
  return any;
}

// The value of the lane whose number differs from this one's in that bit.
JM_INLINE float from_partner(float value, int bit) {
  JM_PTX("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+f"(value) : "r"(bit));
  return value;
}

// Over the four lanes that share a row.
JM_INLINE float most_in_row(float value) {
  value = larger(value, from_partner(value, 1));
  return larger(value, from_partner(value, 2));
}

JM_INLINE float sum_in_row(float value) {
  value += from_partner(value, 1);
  return value + from_partner(value, 2);
}

}  // namespace jm::attention::nvidia
