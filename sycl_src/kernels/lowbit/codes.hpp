// The codes of a step: 32 weights of one column, consecutive in K.
//
// Codes of b bits take b words. Even K lie in the low half of a word and odd K in the high half, so
// that a shift and a mask give a pair in the order that 16-bit matrix units want. Widths that do
// not divide 16 are two planes: first the words of the low bits, then those of the high bits.
//
// A Word is a uint32, for a GPU's lane, or a vector of them with one column in each element.
#pragma once

#include "core/convert.hpp"

namespace jm::lowbit {

constexpr int kStep = 32, kPairs = kStep / 2;

template <class Word>
using Real = Like<Word, float>;

template <class Word>
JM_INLINE Real<Word> from_bits(Word word) {
  return __builtin_bit_cast(Real<Word>, word);
}

// The fp16 in the low half of a word.
template <class Word>
JM_INLINE Real<Word> from_half(Word word) {
  if constexpr (std::is_integral_v<Word>) {
    return sycl::bit_cast<fp16>(each_as<std::uint16_t>(word));
  } else {
    const auto half = __builtin_bit_cast(Vector<_Float16>, each_as<std::uint16_t>(word));
    return __builtin_convertvector(half, Vector<float>);
  }
}

template <class Word>
JM_INLINE Real<Word> from_integer(Word word) {
  return each_as<float>(__builtin_bit_cast(Like<Word, std::int32_t>, word));
}

constexpr std::uint32_t in_both_halves(std::uint32_t value) { return value * 0x10001u; }

constexpr int low_plane_bits(int bits) { return bits == 8 ? 8 : bits >= 4 ? 4 : 2; }

// Where a plane of `bits` keeps weight k.
struct Place {
  int word, shift;
};
constexpr Place place_in_plane(int bits, int k) {
  return {k / 2 * bits / 16, k / 2 * bits % 16 + k % 2 * 16};
}

// Weight k's code, moved to bit `to`. With `both`, the next weight's comes along 16 bits above.
template <int bits, int k, int to, bool both, class Word>
JM_INLINE Word moved_code(const Word* words) {
  constexpr int low = low_plane_bits(bits);
  const auto plane = [&]<int width, int first_word, int target>() JM_LAMBDA {
    constexpr Place place = place_in_plane(width, k);
    constexpr std::uint32_t mask = (both ? in_both_halves(1) : 1) * ((1u << width) - 1) << target;
    const Word word = words[first_word + place.word];
    if constexpr (place.shift > target) {
      return word >> (place.shift - target) & mask;
    } else {
      return word << (target - place.shift) & mask;
    }
  };
  Word code = plane.template operator()<low, 0, to>();
  if constexpr (bits > low) code |= plane.template operator()<bits - low, low, to + low>();
  return code;
}

// The codes of weights 2 * pair and 2 * pair + 1, in the low and the high half.
template <int bits, int pair, class Word>
JM_INLINE Word code_pair(const Word* words) {
  return moved_code<bits, 2 * pair, 0, true>(words);
}

template <class Word>
struct Pair {
  Real<Word> even, odd;
};

// Each kind of code has `numbers<pair>(words)`, which are what two codes stand for plus `lift`.

template <int width>
struct Unsigned {
  static constexpr int bits = width;
  static constexpr bool is_integer = true;
  // A code put at the top of this number's mantissa is added to it, which saves a conversion.
  static constexpr float lift = 1 << bits;

  template <int pair, class Word>
  JM_INLINE static Pair<Word> numbers(const Word* words) {
    constexpr auto base = __builtin_bit_cast(std::uint32_t, lift);
    return {from_bits(moved_code<bits, 2 * pair, 23 - bits, false>(words) | base),
            from_bits(moved_code<bits, 2 * pair + 1, 23 - bits, false>(words) | base)};
  }
};

// A small float is an fp16 with fewer bits and another bias; subnormals then need no care.
template <int exponent_bits, int mantissa_bits>
struct SmallFloat {
  static constexpr int bits = 1 + exponent_bits + mantissa_bits;
  static constexpr bool is_integer = false;
  static constexpr float lift = 0;
  static constexpr float half_unit = 1 << (16 - (1 << (exponent_bits - 1)));

  // From a code in each half of a word to an fp16 in each, to be multiplied by `half_unit`.
  template <class Word>
  JM_INLINE static Word halves(Word codes) {
    if constexpr (exponent_bits == 5) return codes << 8;
    constexpr std::uint32_t sign = in_both_halves(1 << (bits - 1));
    Word magnitudes = codes & (sign - in_both_halves(1));
    // e4m3's NaN is all ones. Only that carries into the bit that fills an fp16's exponent.
    if constexpr (exponent_bits == 4) magnitudes |= (magnitudes + in_both_halves(1)) & sign;
    return (codes & sign) << (16 - bits) | magnitudes << (10 - mantissa_bits);
  }

  // Of one code, in the low bits of a word.
  template <class Word>
  JM_INLINE static Real<Word> number(Word code) {
    return from_half(halves(code)) * half_unit;
  }

  template <int pair, class Word>
  JM_INLINE static Pair<Word> numbers(const Word* words) {
    const Word both = halves(code_pair<bits, pair>(words));
    return {from_half(both) * half_unit, from_half(both >> 16) * half_unit};
  }
};

using E2m1 = SmallFloat<2, 1>;
using E4m3 = SmallFloat<4, 3>;
using E5m2 = SmallFloat<5, 2>;

}  // namespace jm::lowbit
