// The online softmax of sixteen queries, in the registers of one warp.
//
// A lane holds parts of two rows: its scores come in runs of four, two of the upper row and two of
// the lower, and four neighbouring lanes share those rows. A score's weight is
// 2^(score * scale - base). Any base of a row gives the same quotient in the end, so long as the
// weights fit their type, and what was summed so far is rescaled whenever the base rises.
#pragma once

#include "kernels/attention/nvidia/arithmetic.hpp"

namespace jm::attention::nvidia {

constexpr int row_of(int element) { return element / 2 % 2; }

// A value for each of a lane's two rows.
using RowPair = Vector<float, 2>;

// Hides every score whose key, key_of(element), comes after the last that its row may see.
template <int count, class KeyOf>
JM_INLINE void mask(float (&scores)[count], Vector<int, 2> last_key, KeyOf key_of) {
  for_each<count>([&](int i) JM_LAMBDA {
    if (key_of(i) > last_key[row_of(i)]) scores[i] = -__builtin_inff();
  });
}

// Of this lane's scores.
template <int count>
JM_INLINE RowPair highest_of(const float (&scores)[count]) {
  float most[4] = {scores[0], scores[1], scores[2], scores[3]};
  for_each<count - 4>([&](int i)
                          JM_LAMBDA { most[i % 4] = max_or_nan(most[i % 4], scores[i + 4]); });
  return {max_or_nan(most[0], most[1]), max_or_nan(most[2], most[3])};
}

class Base {
 public:
  JM_INLINE explicit Base(float scale) : scale_(scale) {}

  JM_INLINE float weight(float score, int row) const {
    return ptx::exp2(__builtin_fmaf(score, scale_, -base_[row]));
  }
  JM_INLINE float weight_by_polynomial(float score, int row) const {
    return small_exp2(score, scale_, -base_[row]);
  }

  // Rises until no weight is above 2^top. Returns the factor for what was summed so far.
  JM_INLINE RowPair rise(RowPair highest, float top) {
    RowPair factor;
    for_each<2>([&](int row) JM_LAMBDA {
      const float wanted = __builtin_fmaf(most_in_row(highest[row]), scale_, -top);
      const float risen = max_or_nan(base_[row], wanted);
      factor[row] = ptx::exp2(base_[row] - risen);
      base_[row] = risen;
    });
    return factor;
  }

 private:
  float scale_;
  RowPair base_ = -__FLT_MAX__;
};

// For bf16 weights, which have the range of a float. The base stays where it is until weights
// pass 2^32, so most steps look for no maximum and rescale nothing.
class WideSoftmax {
 public:
  JM_INLINE explicit WideSoftmax(float scale = 1) : base_(scale) {}

  // Each word of `weights` takes two neighbouring scores' weights.
  template <int count, int width>
  JM_INLINE void weigh(const float (&scores)[count], std::uint32_t (&weights)[count / 2],
                       float (&acc)[width], bool is_first) {
    constexpr float kMostWeight = 0x1p32f;
    RowPair added;
#pragma nounroll
    for (bool rises = is_first;; rises = true) {
      if (rises) {
        const RowPair factor = base_.rise(highest_of(scores), 0);
        total_ *= factor;
        for_each<width>([&](int i) JM_LAMBDA { acc[i] *= factor[row_of(i)]; });
      }
      for_each<count / 2>([&](int i) JM_LAMBDA {
        const float first = base_.weight(scores[2 * i], i % 2);
        const float second = base_.weight(scores[2 * i + 1], i % 2);
        weights[i] = to_bf16(first, second);
        added[i % 2] = i < 2 ? first + second : added[i % 2] + (first + second);
      });
      if (rises || !in_any_lane(added[0] + added[1] > kMostWeight)) break;
    }
    total_ += added;
  }

  JM_INLINE RowPair totals() const { return {sum_in_row(total_[0]), sum_in_row(total_[1])}; }

 private:
  Base base_;
  RowPair total_ = 0;  // of this lane's weights
};

// For e4m3 weights, whose range is so short that the base follows the maximum at every step.
// The special-function unit can be spared one exponential in eight, which a polynomial then gives.
template <bool spares_exponentials>
class NarrowSoftmax {
 public:
  JM_INLINE explicit NarrowSoftmax(float scale) : base_(scale) {}

  // Begins a step, from the highest scores of its two halves.
  JM_INLINE void rise_to(RowPair early, RowPair late) {
    constexpr float kTop = 8;  // e4m3 ends at 448
    factor_ = base_.rise({max_or_nan(early[0], late[0]), max_or_nan(early[1], late[1])}, kTop);
  }

  // Each word of `weights` takes one row's four weights from two runs: see key_at().
  template <int count>
  JM_INLINE void weigh(const float (&scores)[count], std::uint32_t* weights) const {
    for_each<count / 4>([&](int i) JM_LAMBDA {
      const int row = i % 2, first = i / 2 * 8 + row * 2;
      const auto weight = [&](int at) JM_LAMBDA {
        return spares_exponentials && row == 0 && at == 0
                   ? base_.weight_by_polynomial(scores[first + at], row)
                   : base_.weight(scores[first + at], row);
      };
      weights[i] = to_e4m3(weight(0), weight(1), weight(4), weight(5));
    });
  }

  // Adds the product of the latest weights, which ends in a run that holds their totals.
  template <int width>
  JM_INLINE void add(float (&acc)[width], const float (&product)[width + 4]) {
    for_each<width>(
        [&](int i) JM_LAMBDA { acc[i] = __builtin_fmaf(acc[i], factor_[row_of(i)], product[i]); });
    total_ = total_ * factor_ + RowPair{product[width], product[width + 2]};
  }

  JM_INLINE RowPair totals() const { return total_; }

 private:
  Base base_;
  RowPair factor_, total_ = 0;
};

// Which of sixteen keys NarrowSoftmax puts at that place along K of an operand.
constexpr int key_at(int place) { return place / 4 * 2 + place % 2 + place / 2 % 2 * 8; }

}  // namespace jm::attention::nvidia
