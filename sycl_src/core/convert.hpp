// Conversions between element types. In SPIR-V bfloat16's own are calls into a library that the
// driver must link first, so these work on its bits.
#pragma once

#include "core/vector.hpp"

namespace jm {

#ifdef __NVPTX__
constexpr bool kHasBf16Conversion = true;
#else
constexpr bool kHasBf16Conversion = false;
#endif

// A static_cast to a type that is at least as wide.
template <class To, class From>
JM_INLINE To convert(From value) {
  if constexpr (std::is_same_v<From, bf16> && std::is_same_v<To, float>) {
    return sycl::bit_cast<float>(std::uint32_t{sycl::bit_cast<std::uint16_t>(value)} << 16);
  } else {
    return static_cast<To>(value);
  }
}

// A T for each lane of Value, which is a scalar or a CPU's Vector.
template <class Value, class T>
using Like = std::conditional_t<std::is_arithmetic_v<Value>, T, Vector<T>>;

template <class T, class Value>
JM_INLINE Like<Value, T> each_as(Value value) {
  if constexpr (std::is_arithmetic_v<Value>) {
    return static_cast<T>(value);
  } else {
    return __builtin_convertvector(value, Vector<T>);
  }
}

// The bits of an accumulator's value, or of a Vector of them, rounded to the nearest Out.
template <class Out, class Value>
JM_INLINE Like<Value, BitsOf<Out>> narrow_bits(Value value) {
  using Bits = Like<Value, BitsOf<Out>>;
  if constexpr (std::is_same_v<Out, bf16> && !kHasBf16Conversion) {
    using Words = Like<Value, std::uint32_t>;
    constexpr std::uint32_t kNan = 0x7fc0;
    const auto words = __builtin_bit_cast(Words, value);
    const Words nearest_even = words + 0x7fffu + (words >> 16 & 1u);
    return each_as<std::uint16_t>(value == value ? nearest_even >> 16 : Words(kNan));
  } else if constexpr (std::is_same_v<Out, fp16>) {
    return __builtin_bit_cast(Bits, each_as<_Float16>(value));
  } else if constexpr (std::is_same_v<Out, bf16>) {
    return sycl::bit_cast<Bits>(bf16(value));
  } else {
    return __builtin_bit_cast(Bits, value);
  }
}

template <class Out, class Accumulator>
JM_INLINE Out narrow(Accumulator value) {
  return sycl::bit_cast<Out>(narrow_bits<Out>(value));
}

// Two operands as bf16, side by side in each lane's word. Ties round away from zero, which costs
// half of rounding them to even.
template <class Value>
JM_INLINE auto bf16_pair(Value low, Value high) {
  using Words = Like<Value, std::uint32_t>;
  const Words rounded_low = __builtin_bit_cast(Words, low) + 0x8000u;
  const Words rounded_high = __builtin_bit_cast(Words, high) + 0x8000u;
  return rounded_low >> 16 | (rounded_high & 0xffff0000u);
}

}  // namespace jm
