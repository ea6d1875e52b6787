// Turns a step into pairs of bf16 with NVIDIA's instructions, which work on a pair at a time.
#pragma once

#include "kernels/lowbit/gpu/operands.hpp"
#include "ptx/math.hpp"

namespace jm::lowbit::gpu {

JM_INLINE std::uint32_t fma_pairs(std::uint32_t x, std::uint32_t factor, std::uint32_t term) {
  JM_PURE_PTX("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(x) : "r"(factor), "r"(term));
  return x;
}

constexpr std::uint32_t kMinusZeros = in_both_halves(0x8000);

// The numbers of two codes, less `centre`, as bf16. That is exact, and needs no float.
template <class Code>
struct CentredPair;

template <int bits>
  requires(bits < 8)
struct CentredPair<Unsigned<bits>> {
  static constexpr int centre = 1 << (bits - 1);

  JM_INLINE static std::uint32_t of(std::uint32_t codes) {
    constexpr std::uint32_t kOne = in_both_halves(0x3f80), k128 = in_both_halves(0x4300);
    // From a register, 128 is put in by the instruction that masks the codes.
    return fma_pairs(codes | ptx::unknown(k128), kOne, kMinusZeros | k128 | in_both_halves(centre));
  }
};

template <>
struct CentredPair<E2m1> {
  static constexpr int centre = 0;

  JM_INLINE static std::uint32_t of(std::uint32_t codes) {
    constexpr std::uint32_t kTwoTo126 = in_both_halves(0x7e80);
    // One multiplication puts a copy of each code at the sign, and one at the exponent's low end.
    return fma_pairs(codes * (1 << 12 | 1 << 6) & in_both_halves(0x81c0), kTwoTo126, kMinusZeros);
  }
};

// Pairs take half the instructions of floats, but round the scale as well as the weight. Without
// centring, that error would be several times as large in the formats that have an offset.
template <class F>
JM_INLINE void decode_pairs(const LaneStep<F>& step, std::uint32_t (&pairs)[kPairs]) {
  if constexpr (F::bits < 8) {
    using Numbers = CentredPair<typename F::Code>;
    constexpr int kEach = LaneStep<F>::pairs_per_group;
    static_assert(F::zero == (F::has_offset ? 0 : Numbers::centre), "its zero is not foreseen");
    unrolled<LaneStep<F>::groups>([&](auto group) JM_LAMBDA {
      const auto [scale, offset] = step.affine(group);
      const float middle = Numbers::centre * scale + offset;
      const std::uint32_t scales = ptx::to_bf16(scale, scale);
      const std::uint32_t middles = F::has_offset ? ptx::to_bf16(middle, middle) : kMinusZeros;
      unrolled<kEach>([&](auto i) JM_LAMBDA {
        constexpr int pair = decltype(group)::value * kEach + decltype(i)::value;
        pairs[pair] = fma_pairs(Numbers::of(code_pair<F::bits, pair>(step.codes)), scales, middles);
      });
    });
  } else {
    step.decode([&](int pair, auto weights)
                    JM_LAMBDA { pairs[pair] = ptx::to_bf16(weights.even, weights.odd); });
  }
}

}  // namespace jm::lowbit::gpu
