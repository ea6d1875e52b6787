// Low-bit GEMM in int8, with A quantised to q8_1 inside the timing.
//
// A step of a row of A is d q, and a step of a column of B is scale code + offset. Their product is
//
//   d scale sum(q code) + s offset,   where s = d sum(q)
//
// so tiles multiply one step at a time in int32, and the scaled results are added in fp32.
#pragma once

#include "kernels/common/buffers.hpp"
#include "kernels/lowbit/packed.hpp"

namespace jm::lowbit::q8_1 {

// Those whose scales cover a whole step, and whose codes are integers.
using Formats = FormatList<Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q4_K, Q5_K>;

constexpr int kQuads = kStep / 4;

// Two pairs of codes make a word of four bytes with the middle ones swapped, so A swaps them too.
constexpr int place_of(int k) { return (k & ~3) | (k & 1) << 1 | (k & 2) >> 1; }

// Calls visit(quad, word) for the step's codes as int8, and returns what they are scaled by.
template <class F, class Word, class Visit>
JM_INLINE Affine<Word> unpack(const Step<F, Word>& step, Visit visit) {
  // Only eight bits must be centred to fit. For the others, the offset pays for the zero.
  constexpr bool kCentres = F::bits == 8;
  unrolled<kQuads>([&](auto quad) JM_LAMBDA {
    constexpr int pair = 2 * decltype(quad)::value;
    const Word low = code_pair<F::bits, pair>(step.codes);
    const Word bytes = low | code_pair<F::bits, pair + 1>(step.codes) << 8;
    visit(quad, kCentres ? bytes ^ 0x80808080u : bytes);
  });
  Affine<Word> scales = step.affine(0);
  if constexpr (!kCentres) scales.offset -= float(F::zero) * scales.scale;
  return scales;
}

struct alignas(8) RowScales {
  float d, s;
};

// A as strips of `height` rows, each a run of row-major pieces that are `width` of K wide.
template <class Code, int height, int width>
struct Quantised {
  Code* codes;
  RowScales* scales;
  Index strips, steps;  // of a matrix

  JM_INLINE Code* codes_at(Index strip, Index k) const {
    return codes + (strip * round_up(steps * kStep, width) + k / width * width) * height +
           k % width;
  }
  // There is one for each row.
  JM_INLINE RowScales* scales_at(Index strip, Index step) const {
    return scales + (strip * steps + step) * height;
  }
};

// A work-item takes one step of one row. The padding is the scratch's zeros.
template <class Code, int height, int width>
struct QuantiseA {
  using Target = Quantised<Code, height, width>;
  static constexpr int kGroupSize = 64;

  struct Args {
    Operand source;
    Index m, rows;  // of a matrix, and of all
    Target target;
  };
  static constexpr auto properties = syclex::properties{};

  static Target add_to(Plan& plan, const Request& request) {
    const Problem& problem = request.problem;
    const Index strips = ceil_div(problem.m, height), steps = problem.k / kStep;
    const Index padded = problem.a_batch * strips * height, rows = problem.a_batch * problem.m;
    const Target target{take_scratch<Code>(plan, request, padded * round_up(problem.k, width)),
                        take_scratch<RowScales>(plan, request, padded * steps), strips, steps};
    plan.launches.push_back(launch<QuantiseA>({request.gemm_args().a, problem.m, rows, target},
                                              {ceil_div(rows * steps, kGroupSize), kGroupSize}));
    return target;
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte*) {
    const Target& target = args.target;
    const unsigned id = item.get_global_id(0), steps = target.steps, m = args.m;
    const unsigned step = id % steps, row = id / steps % m, matrix = id / steps / m;
    if (id / steps >= args.rows) return;
    const auto bits_of = [&](int k) JM_LAMBDA -> std::uint32_t {
      return *args.source.template at<std::uint16_t>(matrix, row, Index{step} * kStep + k);
    };

    // Compared as bits, a NaN is the largest, and so reaches the result through d.
    std::uint32_t largest_bits = 0;
    for (int k = 0; k < kStep; ++k) largest_bits = sycl::max(largest_bits, bits_of(k) & 0x7fff);
    const float largest = from_bits(largest_bits << 16);
    // A tie rounds away from zero, however the division rounds. No other quotient is this near one.
    constexpr float kNudge = 1 + 0x1p-18f, kLeast = 0x1p-120f;
    const float inverse = largest > kLeast ? 127 * kNudge / largest : 0;

    const Index strip = matrix * target.strips + row / height;
    int sum = 0;
#pragma unroll 4
    for (int k = 0; k < kStep; ++k) {
      const float scaled = from_bits(bits_of(k) << 16) * inverse;
      const int q = scaled == scaled ? int(scaled + (scaled < 0 ? -0.5f : 0.5f)) : 0;
      target.codes_at(strip, Index{step} * kStep + place_of(k))[row % height * width] = q;
      sum += q;
    }
    const float d = largest / 127;
    target.scales_at(strip, step)[row % height] = {d, d * sum};
  }
};

// Adds to a kernel's description what these kernels share.
inline KernelInfo as_q8_1(KernelInfo info) {
  info.dtype = Type::bf16;
  info.weights = Formats::ids();
  info.activations = "q8_1";
  if (info.tile.m) info.multiplies_as = Type::int8;
  return info;
}

}  // namespace jm::lowbit::q8_1
