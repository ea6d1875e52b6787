// How the queries are cut into jobs, and the order in which those start.
//
// A head's queries are cut into strips, and a job takes a few neighbouring strips. The heads are
// taken a band at a time, so that the keys and values in use fit L2. Within a band the longest jobs
// come first: those with a strip more, and the last queries, which under a causal mask see most.
#pragma once

#include "kernels/common/gpu/divisor.hpp"

namespace jm::attention::nvidia {

struct Job {
  int head, first_strip, strips;
};

class Jobs {
 public:
  Jobs() = default;
  Jobs(int heads, int strips, int per_head, Index head_bytes)
      : count_(heads * per_head),
        strips_(strips),
        fewest_(strips / per_head),
        longer_(strips % per_head),
        band_(std::clamp<Index>(kBandBytes / head_bytes, 1, heads)),
        last_band_(std::max(1, heads % band_.value())),
        per_band_(band_.value() * per_head),
        whole_bands_(heads / band_.value()) {}

  JM_INLINE int count() const { return count_; }

  JM_INLINE Job operator[](int index) const {
    const int bands_before = per_band_.quotient(index), in_band = per_band_.remainder(index);
    const bool is_whole = bands_before < whole_bands_;
    const int rank = is_whole ? band_.quotient(in_band) : last_band_.quotient(in_band);
    const int head = in_band - rank * (is_whole ? band_.value() : last_band_.value());
    const int end = strips_ - rank * fewest_ - sycl::min(rank, longer_);
    const int strips = fewest_ + (rank < longer_);
    return {bands_before * band_.value() + head, end - strips, strips};
  }

 private:
  static constexpr Index kBandBytes = 32 << 20;

  int count_, strips_, fewest_, longer_;
  Divisor band_, last_band_, per_band_;
  int whole_bands_;
};

}  // namespace jm::attention::nvidia
