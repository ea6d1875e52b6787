// A step of packed weights in registers, and what it decodes to.
#pragma once

#include "kernels/lowbit/formats.hpp"

namespace jm::lowbit {

template <class F, class Word>
struct Step {
  static constexpr int groups = kStep / F::group, pairs_per_group = F::group / 2;

  Word codes[F::bits];
  Word step_scales = 0, block_scales = 0;

  JM_INLINE Affine<Word> affine(int group) const {
    return F::affine(step_scales, block_scales, group);
  }

  // Calls visit(pair, weights) for the sixteen pairs in order; `pair` is a compile-time constant.
  template <class Visit>
  JM_INLINE void decode(Visit visit) const {
    unrolled<groups>([&](auto group) JM_LAMBDA {
      const Affine<Word> scales = affine(group);
      unrolled<pairs_per_group>([&](auto in_group) JM_LAMBDA {
        constexpr int pair = decltype(group)::value * pairs_per_group + decltype(in_group)::value;
        const auto [even, odd] = F::Code::template numbers<pair>(codes);
        visit(std::integral_constant<int, pair>{},
              Pair<Word>{weight(even, scales), weight(odd, scales)});
      });
    });
  }

  // Rounds once, and so is the very float that ggml decodes to.
  JM_INLINE static Real<Word> weight(Real<Word> number, Affine<Word> scales) {
    constexpr float centre = F::Code::lift + F::zero;
    if constexpr (F::has_offset) {
      return (number - centre) * scales.scale + scales.offset;
    } else if constexpr (F::Code::is_integer && F::group == kStep) {
      // Both products are exact, since the scale is an fp16. The second is shared by the step.
      return number * scales.scale + (-centre * scales.scale);
    } else {
      return (number - centre) * scales.scale;
    }
  }
};

}  // namespace jm::lowbit
