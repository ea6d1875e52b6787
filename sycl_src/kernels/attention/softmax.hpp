// The online softmax, for kernels that give each query a lane of its own.
//
// They compute the scores transposed, as K Q^T, so that a row holds one key and a column one query.
// A query's maximum and total then stay in its lane, and its weights come out laid as the B of the
// second product, out^T += V^T P^T. A lane is a work-item on a GPU and a vector's element on a CPU.
//
// Weights are taken against a reference score, not the largest so far. It moves only when a score
// has outgrown it by kHeadroom, since the accumulators must then pass through memory to be rescaled.
#pragma once

#include <limits>

#include "epilogue.hpp"

namespace jm::attention {

constexpr float kMasked = -std::numeric_limits<float>::infinity();

// 2^(x scale) on a GPU.
struct HardwareExp2 {
  JM_INLINE static float of(float x, float scale) { return sycl::native::exp2(x * scale); }
};

// The same on a CPU, within 1.1e-4 if `coarse` and else 1e-7. From 2^-127 down it is exactly zero.
template <bool coarse>
struct PolynomialExp2 {
  JM_INLINE static Vector<float> of(Vector<float> x, float scale) {
    using Floats = Vector<float>;
    // Adding this leaves the nearest integer in the low bits, biased as an exponent.
    constexpr float kRounder = 0x1.8p23f + 127;
    const Floats least = -127 / scale;
    x = x < least ? least : x;
    const Floats shifted = __builtin_elementwise_fma(x, Floats(scale), Floats(kRounder));
    const Floats fraction = __builtin_elementwise_fma(x, Floats(scale), kRounder - shifted);
    const auto whole = __builtin_bit_cast(Vector<std::uint32_t>, shifted) << 23;
    return __builtin_bit_cast(Floats, whole) *
           (coarse ? polynomial(fraction, {0.0550087441f, 0.242211129f, 0.693282966f, 1.f})
                   : polynomial(fraction, {0.00132647352f, 0.00967151753f, 0.0555073377f,
                                           0.24022242f, 0.693146978f, 1.f}));
  }
};

template <class Lanes>
JM_INLINE Lanes larger(Lanes a, Lanes b) {
  return a > b ? a : b;
}

JM_INLINE bool is_any(Vector<int> truths) {
  const auto half = truths.lo | truths.hi;
  const auto quarter = half.lo | half.hi;
  return quarter.x | quarter.y | quarter.z | quarter.w;
}

// Scores are plain products of Q and K, and `scale` turns them into powers of two.
template <class Lanes, class Exp2>
struct RunningSoftmax {
  static constexpr float kHeadroom = 12;  // in powers of two

  // Not minus infinity, which less a first block of such scores would be NaN.
  Lanes reference = std::numeric_limits<float>::lowest(), total = 0;

  JM_INLINE auto is_outgrown_by(Lanes score, float scale) const {
    return (score - reference) * scale > kHeadroom;
  }

  // Returns the factor for all that has been summed with the old reference.
  JM_INLINE Lanes raise_to(Lanes score, float scale) {
    const Lanes raised = larger(score, reference), factor = Exp2::of(reference - raised, scale);
    reference = raised;
    total *= factor;
    return factor;
  }

  // The weight of a score, which joins the total.
  JM_INLINE Lanes weigh(Lanes score, float scale) {
    const Lanes weight = Exp2::of(score - reference, scale);
    total += weight;
    return weight;
  }
};

}  // namespace jm::attention
