// Activations, for a scalar or a vector of sums.
//
// They use only arithmetic: on the CPU a call to exp costs more than the product before it.
#pragma once

#include "core/vector.hpp"

namespace jm {

template <class V, std::size_t count>
JM_INLINE V polynomial(V x, const float (&highest_first)[count]) {
  V value = highest_first[0];
  unrolled<count - 1>([&](int i) JM_LAMBDA { value = value * x + highest_first[i + 1]; });
  return value;
}

// Written so that NaN passes through.
template <class V>
JM_INLINE V relu(V x) {
  return x < V(0) ? V(0) : x;
}

template <class V>
JM_INLINE V magnitude_up_to(V x, float limit) {
  const V magnitude = __builtin_elementwise_abs(x);
  return magnitude < V(limit) ? magnitude : V(limit);
}

// Either GELU is relu(x) less a bump that is even in x. The bump is fitted as t (4.5 - t) p(t) for
// t = |x|, within 2e-5, and so is exactly zero at 0 and from 4.5 on.
template <class V>
JM_INLINE V gelu_from(V x, const float (&fit)[9]) {
  const V t = magnitude_up_to(x, 4.5f);
  return relu(x) - t * (4.5f - t) * polynomial(t, fit);
}

template <class V>
JM_INLINE V gelu_tanh(V x) {
  return gelu_from(
      x, {1.18424532e-05f, -0.000226609773f, 0.00169953203f, -0.00589707727f, 0.00687400484f,
          0.00976004079f, -0.0141393021f, -0.0638077036f, 0.111096196f});
}

template <class V>
JM_INLINE V gelu_erf(V x) {
  return gelu_from(x, {1.31998786e-05f, -0.000252766855f, 0.00190370472f, -0.0067159608f,
                       0.00863578264f, 0.007831119f, -0.013200907f, -0.0639848933f, 0.111097619f});
}

// 2^x for x in [-126, 0]: a Taylor series for the fraction, and the whole part added to the
// exponent.
template <class V>
JM_INLINE V exp2_negative(V x) {
  using Bits = std::conditional_t<std::is_same_v<V, float>, std::uint32_t, Vector<std::uint32_t>>;
  constexpr float kRounder = 0x1.8p23f;  // adding it leaves the nearest integer in the low bits
  const V shifted = x + kRounder;
  const V fraction = polynomial(
      x - (shifted - kRounder),
      {1.5403530e-4f, 1.3333558e-3f, 9.6181291e-3f, 5.5504109e-2f, 0.24022651f, 0.69314718f, 1.f});
  return __builtin_bit_cast(
      V, __builtin_bit_cast(Bits, fraction) + (__builtin_bit_cast(Bits, shifted) << 23));
}

template <class V>
JM_INLINE V silu(V x) {
  const V t = magnitude_up_to(x, 80.f);
  const V decay = exp2_negative(t * -1.44269504f);
  return (x < V(0) ? -t * decay : x) / (1.f + decay);
}

// Calls body(activation) once, so that the choice is made outside the loop over elements.
template <class Sum, class Body>
JM_INLINE void with_activation(Epilogue epilogue, Body body) {
  if (epilogue == Epilogue::none) return body([](auto x) JM_LAMBDA { return x; });
  if (epilogue == Epilogue::relu) return body([](auto x) JM_LAMBDA { return relu(x); });
  if constexpr (std::is_same_v<Sum, float>) {
    if (epilogue == Epilogue::gelu) return body([](auto x) JM_LAMBDA { return gelu_tanh(x); });
    if (epilogue == Epilogue::gelu_erf) return body([](auto x) JM_LAMBDA { return gelu_erf(x); });
    body([](auto x) JM_LAMBDA { return silu(x); });
  }
}

// Calls body(Out{}) once with the output's type: that of the sum, or the 16-bit input type T.
template <class T, class Body>
JM_INLINE void with_output_type(Type type, Body body) {
  if constexpr (sizeof(Stored<T>) == 2) {
    if (type == type_of<T>) return body(T{});
  }
  body(SumOf<T>{});
}

}  // namespace jm
