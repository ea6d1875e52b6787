// A sub-group's share in prefetching one operand.
//
// Several sub-groups of a work-group load the same `rows` by `columns` for each block of K. Cut
// across into pieces, these are dealt out among them. All that can be is worked out beforehand,
// because scalar instructions in the main loop keep a thread from multiplying.
#pragma once

#include "tile/vocabulary.hpp"

namespace jm::gpu {

template <class T, int rows, int columns>
class PrefetchShare {
  static constexpr int kLine = SurfaceLimits::alignment / sizeof(T), kLines = columns / kLine;
  static constexpr int kHeight = std::min(rows, 8 / kLines);  // a piece is up to eight cache lines

 public:
  struct Walk {
    const T* first;
    int stride;
    int valid_rows;  // a prefetch is not checked, so rows beyond the matrix are left out
    Index k_step;    // from one block of K to the next
  };

  JM_INLINE PrefetchShare(Walk walk, unsigned rank, unsigned sharers)
      : first_(walk.first),
        next_(Index{rank * kHeight} * walk.stride),
        piece_step_(Index{sharers * kHeight} * walk.stride),
        k_step_(walk.k_step),
        stride_(walk.stride),
        pieces_((sycl::min(walk.valid_rows, rows) / kHeight + sharers - 1 - rank) / sharers) {}

  template <class Tiles>
  JM_INLINE void fetch_next_block(const Tiles& tiles) {
    Index piece = next_;
#pragma nounroll
    for (int left = pieces_; left > 0; --left, piece += piece_step_) {
      unrolled<kLines>([&](int line) JM_LAMBDA {
        tiles.prefetch(PrefetchBlock<kHeight, kLine, CacheLevel::l1>{},
                       first_ + (piece + line * kLine), stride_);
      });
    }
    next_ += k_step_;
  }

 private:
  // Offsets, because the GPU compiler cannot tell the element type of a pointer that moves.
  const T* first_;
  Index next_, piece_step_, k_step_;
  int stride_, pieces_;
};

}  // namespace jm::gpu
