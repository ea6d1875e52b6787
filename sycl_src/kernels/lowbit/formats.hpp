// One decoder for each format. In all of them
//
//   weight = scale * (number(code) - zero) + offset
//
// with one scale and offset for each `group` of weights. Packing keeps three things of a column:
// the codes, 16 bits of scales for each step, and a word of scales for each block. So a format says
//
//   code(block, k), step_scales(block, step), block_scales(block)   where ggml's bytes keep them
//   affine(step_scales, block_scales, group)                        what the scales mean
//
// Only `affine` runs inside the timing. A format leaves out the scales that it does not have.
#pragma once

#include "kernels/lowbit/codes.hpp"

namespace jm::lowbit {

using Bytes = const std::uint8_t*;

template <class Word>
struct Affine {
  Real<Word> scale, offset = 0;
};

// ggml spreads values over a run of bytes: first the low bits of every byte, then the next bits.
template <int bits, int run>
JM_INLINE unsigned bit_field(Bytes bytes, unsigned index) {
  constexpr unsigned per_byte = 8 / bits;
  const unsigned byte = bytes[index / (run * per_byte) * run + index % run];
  const unsigned shift = index / run % per_byte * bits, mask = (1u << bits) - 1;
  return (byte >> shift) & mask;
}
JM_INLINE unsigned half_at(Bytes bytes) { return bytes[0] | bytes[1] << 8; }
JM_INLINE unsigned word_at(Bytes bytes) { return half_at(bytes) | half_at(bytes + 2) << 16; }

template <Weights format, class Kind, int weights, int bytes>
struct Format {
  using Code = Kind;
  static constexpr Weights id = format;
  static constexpr int bits = Code::bits, block = weights, block_bytes = bytes;
  static constexpr int group = kStep, zero = 0;
  static constexpr bool has_offset = false;
};

template <class F>
concept HasStepScales = requires(Bytes block) { F::step_scales(block, 0); };
template <class F>
concept HasBlockScales = requires(Bytes block) { F::block_scales(block); };

// ggml's blocks of 32.

template <Weights format, int bits, int bytes>
struct Centred : Format<format, Unsigned<bits>, 32, bytes> {
  static constexpr int zero = 1 << (bits - 1);
  JM_INLINE static unsigned step_scales(Bytes block, int) { return half_at(block); }
  template <class Word>
  JM_INLINE static Affine<Word> affine(Word d, Word, int) {
    return {from_half(d)};
  }
};

template <Weights format, int bits, int bytes>
struct WithMinimum : Format<format, Unsigned<bits>, 32, bytes> {
  static constexpr bool has_offset = true;
  JM_INLINE static unsigned block_scales(Bytes block) { return word_at(block); }
  template <class Word>
  JM_INLINE static Affine<Word> affine(Word, Word d_and_m, int) {
    return {from_half(d_and_m), from_half(d_and_m >> 16)};
  }
};

struct Q4_0 : Centred<Weights::q4_0, 4, 18> {
  JM_INLINE static unsigned code(Bytes block, int k) { return bit_field<4, 16>(block + 2, k); }
};

struct Q4_1 : WithMinimum<Weights::q4_1, 4, 20> {
  JM_INLINE static unsigned code(Bytes block, int k) { return bit_field<4, 16>(block + 4, k); }
};

struct Q5_0 : Centred<Weights::q5_0, 5, 22> {
  JM_INLINE static unsigned code(Bytes block, int k) {
    return bit_field<4, 16>(block + 6, k) | bit_field<1, 1>(block + 2, k) << 4;
  }
};

struct Q5_1 : WithMinimum<Weights::q5_1, 5, 24> {
  JM_INLINE static unsigned code(Bytes block, int k) {
    return bit_field<4, 16>(block + 8, k) | bit_field<1, 1>(block + 4, k) << 4;
  }
};

struct Q8_0 : Centred<Weights::q8_0, 8, 34> {
  JM_INLINE static unsigned code(Bytes block, int k) { return block[2 + k] ^ 128; }
};

// ggml's blocks of 256, in which small integers multiply the block's d and dmin.

struct Q2_K : Format<Weights::q2_k, Unsigned<2>, 256, 84> {
  static constexpr int group = 16;
  static constexpr bool has_offset = true;
  JM_INLINE static unsigned code(Bytes block, int k) { return bit_field<2, 32>(block + 16, k); }
  JM_INLINE static unsigned step_scales(Bytes block, int step) { return half_at(block + 2 * step); }
  JM_INLINE static unsigned block_scales(Bytes block) { return word_at(block + 80); }
  template <class Word>
  JM_INLINE static Affine<Word> affine(Word nibbles, Word d_and_dmin, int group) {
    return {from_half(d_and_dmin) * from_integer(nibbles >> 8 * group & 15),
            -from_half(d_and_dmin >> 16) * from_integer(nibbles >> (8 * group + 4) & 15)};
  }
};

// Each group of 16 has a byte, which holds its multiplier plus `bias`.
template <Weights format, int bits, int bytes, int bias>
struct CentredK : Format<format, Unsigned<bits>, 256, bytes> {
  static constexpr int group = 16, zero = 1 << (bits - 1);
  JM_INLINE static unsigned block_scales(Bytes block) { return half_at(block + bytes - 2); }
  template <class Word>
  JM_INLINE static Affine<Word> affine(Word multipliers, Word d, int group) {
    return {from_half(d) * from_integer((multipliers >> 8 * group & 255) - bias)};
  }
};

struct Q3_K : CentredK<Weights::q3_k, 3, 110, 32> {
  JM_INLINE static unsigned code(Bytes block, int k) {
    return bit_field<2, 32>(block + 32, k) | bit_field<1, 32>(block, k) << 2;
  }
  JM_INLINE static unsigned step_scales(Bytes block, int step) {
    const auto of = [&](int group) JM_LAMBDA {
      return bit_field<4, 8>(block + 96, group) | bit_field<2, 4>(block + 104, group) << 4;
    };
    return of(2 * step) | of(2 * step + 1) << 8;
  }
};

struct Q6_K : CentredK<Weights::q6_k, 6, 210, 128> {
  JM_INLINE static unsigned code(Bytes block, int k) {
    return bit_field<4, 64>(block, k) | bit_field<2, 32>(block + 128, k) << 4;
  }
  JM_INLINE static unsigned step_scales(Bytes block, int step) {
    return half_at(block + 192 + 2 * step) ^ 0x8080;
  }
};

// A step's two multipliers of six bits get a byte each.
template <Weights format, int bits, int bytes>
struct WithMinimumK : Format<format, Unsigned<bits>, 256, bytes> {
  static constexpr bool has_offset = true;
  JM_INLINE static unsigned block_scales(Bytes block) { return word_at(block); }
  JM_INLINE static unsigned step_scales(Bytes block, int step) {
    const Bytes at = block + 4 + step % 4;
    const unsigned both = at[0] | at[4] << 8;
    if (step < 4) return both & 0x3f3f;
    return (both & 0xc0c0) >> 2 | (at[8] & 15) | at[8] >> 4 << 8;
  }
  template <class Word>
  JM_INLINE static Affine<Word> affine(Word multipliers, Word d_and_dmin, int) {
    return {from_half(d_and_dmin) * from_integer(multipliers & 255),
            -from_half(d_and_dmin >> 16) * from_integer(multipliers >> 8)};
  }
};

struct Q4_K : WithMinimumK<Weights::q4_k, 4, 144> {
  JM_INLINE static unsigned code(Bytes block, int k) { return bit_field<4, 32>(block + 16, k); }
};

struct Q5_K : WithMinimumK<Weights::q5_k, 5, 176> {
  JM_INLINE static unsigned code(Bytes block, int k) {
    return bit_field<4, 32>(block + 48, k) | bit_field<1, 32>(block + 16, k) << 4;
  }
};

// Small floats.

// The e8m0 scale is kept as a bf16: its 0 is then a subnormal, and its 255 a NaN.
template <Weights format, class Code, int bytes>
struct Microscaled : Format<format, Code, 32, bytes> {
  JM_INLINE static unsigned step_scales(Bytes block, int) {
    return block[0] << 7 | (block[0] == 0 || block[0] == 255) << 6;
  }
  template <class Word>
  JM_INLINE static Affine<Word> affine(Word scale, Word, int) {
    return {from_bits(scale << 16)};
  }
};

struct Mxfp8 : Microscaled<Weights::mxfp8, E4m3, 33> {
  JM_INLINE static unsigned code(Bytes block, int k) { return block[1 + k]; }
};

struct Mxfp4 : Microscaled<Weights::mxfp4, E2m1, 17> {
  JM_INLINE static unsigned code(Bytes block, int k) { return bit_field<4, 16>(block + 1, k); }
};

// ggml reads the e4m3 scales without their sign, and takes the positive NaN for zero.
struct Nvfp4 : Format<Weights::nvfp4, E2m1, 64, 36> {
  static constexpr int group = 16;
  JM_INLINE static unsigned code(Bytes block, int k) { return bit_field<4, 8>(block + 4, k); }
  JM_INLINE static unsigned step_scales(Bytes block, int step) {
    const auto of = [&](int group)
                        JM_LAMBDA { return block[group] == 127 ? 0 : block[group] & 127; };
    return of(2 * step) | of(2 * step + 1) << 8;
  }
  template <class Word>
  JM_INLINE static Affine<Word> affine(Word scales, Word, int group) {
    return {from_half((scales >> 8 * group & 127) << 7) * E4m3::half_unit};
  }
};

// Plain FP8 has no blocks, and so any K and either layout.
template <Weights format, class Code>
struct Fp8 : Format<format, Code, 1, 1> {
  JM_INLINE static unsigned code(Bytes block, int) { return *block; }
  template <class Word>
  JM_INLINE static Affine<Word> affine(Word, Word, int) {
    return {1.f};
  }
};

using Fp8E4m3 = Fp8<Weights::e4m3, E4m3>;
using Fp8E5m2 = Fp8<Weights::e5m2, E5m2>;

template <class... Each>
struct FormatList {
  static std::vector<Weights> ids() { return {Each::id...}; }

  // Calls body(Format{}) once, so that the choice is made outside the loop over weights.
  template <class Body>
  JM_INLINE static void with(Weights id, Body body) {
    (void)((id == Each::id && (body(Each{}), true)) || ...);
  }

  template <class... More>
  using And = FormatList<Each..., More...>;
};

using BlockFormats =
    FormatList<Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q2_K, Q3_K, Q4_K, Q5_K, Q6_K, Mxfp8, Mxfp4, Nvfp4>;
using Fp8Formats = FormatList<Fp8E4m3, Fp8E5m2>;
using AllFormats = BlockFormats::And<Fp8E4m3, Fp8E5m2>;

}  // namespace jm::lowbit
