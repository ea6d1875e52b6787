// The epilogue: what happens to an accumulator on its way to C. Every kernel's is apply_epilogue.
//
// The activations take a scalar or a Vector, and use only arithmetic: on the CPU a call to exp
// costs more than the product before it.
#pragma once

#include "core/args.hpp"
#include "core/convert.hpp"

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
  using Bits = Like<V, std::uint32_t>;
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

struct PortableMath;

#pragma clang diagnostic push
#pragma clang diagnostic error "-Wswitch"  // an activation that is left out must not compile

// Calls body(activation) once, so that the choice is made outside the loop over elements. Integer
// problems have no activation but ReLU.
template <class Accumulator, class Math = PortableMath, class Body>
JM_INLINE void with_activation(Epilogue epilogue, Body body) {
  const auto if_real = [&](auto activation) JM_LAMBDA {
    if constexpr (std::is_same_v<Accumulator, float>) body(activation);
  };
  switch (epilogue) {
    case Epilogue::none:
      return body([](auto x) JM_LAMBDA { return x; });
    case Epilogue::relu:
      return body([](auto x) JM_LAMBDA { return relu(x); });
    case Epilogue::gelu:
      return if_real([](auto x) JM_LAMBDA { return Math::gelu_tanh(x); });
    case Epilogue::gelu_erf:
      return if_real([](auto x) JM_LAMBDA { return Math::gelu_erf(x); });
    case Epilogue::silu:
      return if_real([](auto x) JM_LAMBDA { return Math::silu(x); });
  }
}

#pragma clang diagnostic pop

// The parts of an epilogue for which inline assembly does better; see ptx::Math.
struct PortableMath {
  JM_INLINE static auto gelu_tanh(auto x) { return jm::gelu_tanh(x); }
  JM_INLINE static auto gelu_erf(auto x) { return jm::gelu_erf(x); }
  JM_INLINE static auto silu(auto x) { return jm::silu(x); }

  template <class Accumulator, class Body>
  JM_INLINE static void with_activation(Epilogue epilogue, Body body) {
    jm::with_activation<Accumulator>(epilogue, body);
  }

  JM_INLINE static int opaque(int value) { return value; }

  template <class Value>
  JM_INLINE static void store(Value* target, Value value) {
    *target = value;
  }
};

// Calls body(Out{}) once with the output's type: that of the accumulator, or the 16-bit input type T.
template <class T, class Body>
JM_INLINE void with_output_type(Type type, Body body) {
  if constexpr (sizeof(Stored<T>) == 2) {
    if (type == type_of<T>) return body(T{});
  }
  body(AccumulatorOf<T>{});
}

// Scales `values`, adds the bias, activates them and narrows them to C's type. T is the type of A,
// and a Value is one element of an accumulator or a Vector of them. The caller knows where they lie:
//
//   bias_of(bias, i)   picks from C's whole row of bias what belongs to values[i]
//   store(c, bits)     gets the start of C and an array like `values`, both as the bits of C's type
//
// Kernels without scales pass a constant 1, which costs nothing.
template <class T, class Math = PortableMath, class Value, int count, class BiasOf, class Store>
JM_INLINE void apply_epilogue(const Output& c, Value (&values)[count], AccumulatorOf<T> scale,
                              BiasOf bias_of, Store store) {
  using Accumulator = AccumulatorOf<T>;
  unrolled<count>([&](int i) JM_LAMBDA { values[i] *= scale; });
  if (const auto* bias = static_cast<const Accumulator*>(c.bias)) {
    unrolled<count>([&](int i) JM_LAMBDA { values[i] += bias_of(bias, i); });
  }
  Math::template with_activation<Accumulator>(c.epilogue, [&](auto activation) JM_LAMBDA {
    unrolled<count>([&](int i) JM_LAMBDA { values[i] = activation(values[i]); });
  });
  with_output_type<T>(c.type, [&]<class Out>(Out) JM_LAMBDA {
    Like<Value, BitsOf<Out>> bits[count];
    unrolled<count>([&](int i) JM_LAMBDA { bits[i] = narrow_bits<Out>(values[i]); });
    store(static_cast<BitsOf<Out>*>(c.data), bits);
  });
}

}  // namespace jm
