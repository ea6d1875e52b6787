// Explicit vectors, for kernels in which one work-item drives a whole CPU core.
#pragma once

#include "core/types.hpp"

namespace jm {

// Properties of such a kernel. It must use no work-item id or sub-group function: either makes the
// CPU runtime widen it across sixteen work-items, which turns its stores into scatters. For
// atomics, see keep_from_widening().
constexpr auto kOneWorkItem = syclex::properties{syclex::work_group_size<1>};

// One AVX-512 register, or two of AVX2.
constexpr int kLanes = 16;

template <class T, int lanes = kLanes>
using Vector = T __attribute__((ext_vector_type(lanes)));

template <class V>
JM_INLINE V load_vector(const void* source) {
  typedef V Unaligned __attribute__((aligned(1), may_alias));
  return *static_cast<const Unaligned*>(source);
}

template <class V>
JM_INLINE void store_vector(void* target, V value) {
  typedef V Unaligned __attribute__((aligned(1), may_alias));
  *static_cast<Unaligned*>(target) = value;
}

// Sixteen elements, as their accumulator's type.
template <class T>
JM_INLINE Vector<AccumulatorOf<T>> load_widened(const T* source) {
  if constexpr (std::is_same_v<T, bf16>) {
    const auto bits = load_vector<Vector<std::uint16_t>>(source);
    return __builtin_bit_cast(Vector<float>, __builtin_convertvector(bits, Vector<std::uint32_t>)
                                                 << 16);
  } else {
    using Scalar = std::conditional_t<std::is_same_v<T, fp16>, _Float16, T>;
    return __builtin_convertvector(load_vector<Vector<Scalar>>(source), Vector<AccumulatorOf<T>>);
  }
}

}  // namespace jm
