// Arithmetic on NVIDIA's special-function unit, and conversions that take a pair at a time.
#pragma once

#include "epilogue.hpp"
#include "ptx/warp.hpp"

namespace jm::ptx {

// NaN if either is.
JM_INLINE float max_or_nan(float x, float y) {
  JM_PURE_PTX("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
  return x;
}

JM_INLINE float exp2(float x) {
  JM_PURE_PTX("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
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

// Takes PortableMath's place in an epilogue. Its activations take two thirds of the instructions.
class Math {
 public:
  JM_INLINE static float gelu_tanh(float x) { return gelu(x, kTanh); }
  JM_INLINE static float gelu_erf(float x) { return gelu(x, kErf); }

  JM_INLINE static float silu(float x) {
    const float sigmoid = reciprocal(1.f + exp2(x * -1.44269504f));
    return (x < -128.f ? 0.f : x) * sigmoid;  // minus infinity times 0 is NaN
  }

  template <class Accumulator, class Body>
  JM_INLINE static void with_activation(Epilogue epilogue, Body body) {
    jm::with_activation<Accumulator, Math>(epilogue, body);
  }

  JM_INLINE static int opaque(int value) { return ptx::opaque(value); }

  // Marks C as the first to leave L2, which A and B need more.
  template <class Value>
  JM_INLINE static void store(Value* target, Value value) {
    if constexpr (sizeof value == 16) {
      JM_PTX("st.global.cs.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(target), "r"(value[0]),
             "r"(value[1]), "r"(value[2]), "r"(value[3]));
    } else if constexpr (sizeof value == 4) {
      JM_PTX("st.global.cs.b32 [%0], %1;" ::"l"(target), "r"(sycl::bit_cast<std::uint32_t>(value)));
    } else {
      *target = value;
    }
  }

 private:
  // Either GELU is relu(x) - t 2^p(t) for t = |x|. These fits of p leave it within 6e-6, where
  // tanh.approx would be 5e-4 off.
  static constexpr float kTanh[] = {-0.00210789849f, 0.00973144134f, -0.0502361698f,
                                    -0.461765208f,   -1.15027688f,   -1.f};
  static constexpr float kErf[] = {-0.000488121801f, 0.00719881845f, -0.0521467913f,
                                   -0.459595762f,    -1.15100055f,   -1.f};

  JM_INLINE static float gelu(float x, const float (&fit)[6]) {
    const float t = __builtin_fminf(__builtin_fabsf(x), 16.f);  // infinity times 0 is NaN
    return __builtin_fmaf(-t, exp2(polynomial(t, fit)), max_or_nan(x, 0.f));
  }
};

}  // namespace jm::ptx
