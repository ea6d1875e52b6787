// Realigns A while it is being multiplied, for rows that TMA cannot read.
//
// The work-groups of one row of blocks need the same rows of A, and each copies a few of them, a
// stretch of K at a time. Every stretch has a counter. Warps add to it when they have written their
// rows, and producers when they have seen all of those; the last one takes it back to zero.
// Producers spin, so every work-group of the launch must be resident.
#pragma once

#include "kernels/common/gpu/realign.hpp"
#include "kernels/gemm/hopper/config.hpp"

namespace jm::hopper {

struct SharedCopy {
  static constexpr int kStretchBytes = kWarp * sizeof(Word);
  static constexpr int kStretchSteps = kStretchBytes / kRowBytes;
  // The warps beside the producer's, and the rows of which each can have loads in flight.
  static constexpr int kCopiers = 3, kRowsAtOnce = 6;

  const std::byte* source;
  Word* target;
  unsigned* counters;  // for each row of blocks and stretch; null if A needs no copy
  int row_bytes, pitch_words, stretches;
  int sharers, rows_each;  // work-groups in a row of blocks, and the rows that each one copies

  // One stretch of `count` rows, `apart` apart, from `first` on. Those from `end` on are rubbish.
  template <int count, int apart>
  class Rows {
   public:
    JM_INLINE void load(const SharedCopy& copy, int first, int end, int stretch) {
      const int word = stretch * kWarp + lane();
      left_ = copy.row_bytes - word * int{sizeof(Word)};
      unrolled<count>([&](int i) JM_LAMBDA {
        const unsigned row = sycl::min(first + i * apart, end - 1);
        const int shift = copy.shift_of(row),
                  last = unsigned(shift + copy.row_bytes - 1) / sizeof(Word);
        const std::byte* start = copy.source + std::uint64_t{row} * unsigned(copy.row_bytes);
        const Word* aligned = in_global(reinterpret_cast<const Word*>(start - shift)).get_raw();
        low_[i] = aligned[sycl::min(word, last)];
        high_[i] = aligned[sycl::min(word + 1, last)];
      });
    }

    // Calls put(row, word) with the lane's word of each row.
    template <class Put>
    JM_INLINE void for_each(const SharedCopy& copy, int first, Put put) const {
      const Word inside = cut_word(Word(~0u), Word(~0u), 0, left_);
      unrolled<count>([&](int i) JM_LAMBDA {
        const int row = first + i * apart;
        put(row, cut_word(low_[i], high_[i], copy.shift_of(row), sizeof(Word)) & inside);
      });
    }

   private:
    Word low_[count], high_[count];
    int left_;  // bytes of a row, from the lane's word on
  };

  template <int count, int apart>
  JM_INLINE void store(const Rows<count, apart>& rows, int first, int end, int stretch) const {
    const int word = stretch * kWarp + lane();
    rows.for_each(*this, first, [&](int row, Word value) JM_LAMBDA {
      store_if(row < end && word < pitch_words, target + (Index{row} * pitch_words + word), value);
    });
  }

  // Every copier calls this for each stretch but the first, and every producer wait_for().
  JM_INLINE void publish(int down, int stretch) const {
    order_copies_after_stores();
    sync_warp();
    if (lane() == 0) count_released(counter(down, stretch), sharers * (kCopiers + 1) - 1);
  }

  JM_INLINE void wait_for(int down, int stretch) const {
    while (load_acquired(counter(down, stretch)) < sharers * kCopiers) {
    }
    count_relaxed(counter(down, stretch), sharers * (kCopiers + 1) - 1);
  }

 private:
  JM_INLINE int shift_of(unsigned row) const {
    return (unsigned(reinterpret_cast<std::uintptr_t>(source)) + row * row_bytes) % sizeof(Word);
  }
  JM_INLINE unsigned* counter(int down, int stretch) const {
    return counters + down * stretches + stretch;
  }
};

}  // namespace jm::hopper
