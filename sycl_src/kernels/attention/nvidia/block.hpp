// Rows of Q, K or V in shared memory. Each is padded by a word, so that they start in other banks.
#pragma once

#include "kernels/attention/nvidia/probe.hpp"

namespace jm::attention::nvidia {

template <int rows, int head_size, int group_size>
struct Block {
  static constexpr int kWordBytes = 16, kWords = head_size * sizeof(bf16) / kWordBytes;
  static constexpr int kPitch = (kWords + 1) * kWordBytes, bytes = rows * kPitch;
  static constexpr int kRowsAtOnce = group_size / kWords;

  // Where a lane's word of the first tile lies, and how far on that of another tile.
  JM_INLINE static unsigned offset_of(ptx::LaneShare share) {
    return share.line * kPitch + share.word * kWordBytes;
  }
  static constexpr int tile_offset(int down, int across) {
    return kTile * (down * kPitch + across * sizeof(bf16));
  }

  // Starts this work-item's share of copying from row `first` on. Rows past `last` repeat it.
  JM_INLINE static void start_copy(ptx::LocalAddress target, const bf16* matrix, int first,
                                   int last, unsigned id) {
    const auto* words = reinterpret_cast<const std::byte*>(matrix) + id % kWords * kWordBytes;
    const unsigned own = offset_of({id / kWords, id % kWords});
    for_each<rows / kRowsAtOnce>([&](int i) JM_LAMBDA {
      const unsigned row = std::min<int>(first + id / kWords + i * kRowsAtOnce, last);
      ptx::copy_async(target + own + i * kRowsAtOnce * kPitch,
                      words + std::size_t{row} * (kWords * kWordBytes), true);
    });
  }
};

}  // namespace jm::attention::nvidia
