// The ring of stages in shared memory, as one warp goes round it.
//
// A stage holds one step of K for a block's rows of A and columns of B. Its `filled` barrier ends
// a phase when those bytes have landed; its `freed` barrier when every consumer warp in the cluster
// has multiplied them, since a pair of work-groups write into each other's stages.
#pragma once

#include "ptx/wgmma.hpp"

namespace jm::ptx {

template <class Config>
class Ring {
 public:
  JM_INLINE explicit Ring(std::byte* local) : first_(ptx::local_address(local)) {}

  // Each consumer warp frees a stage with that many arrivals. `storing_warps` help TMA to fill it.
  JM_INLINE void create_barriers(int arrivals_per_warp, int storing_warps = 0) const {
    unrolled<Config::stages>([&](int stage) JM_LAMBDA {
      barrier(stage, 0).create(1 + storing_warps);
      barrier(stage, 1).create(Config::consumer_warps * arrivals_per_warp);
    });
  }

  JM_INLINE int stage() const { return stage_; }
  JM_INLINE LocalAddress a() const { return first_ + stage_ * Config::stage_bytes; }
  JM_INLINE LocalAddress b() const { return a() + Config::a_bytes; }
  JM_INLINE Rows rows(int offset) const {
    return Rows::at(first_ + offset).after(stage_ * Config::stage_bytes);
  }
  JM_INLINE Barrier filled() const { return barrier(stage_, 0); }

  JM_INLINE void wait_until_filled() const { filled().wait(lap_); }
  JM_INLINE void wait_until_freed() const { barrier(stage_, 1).wait(lap_ ^ 1); }

  JM_INLINE void free_previous(unsigned cluster) const {
    barrier(previous(), 1).arrive_in(lane() % 2, lane() < cluster);
  }
  // For lanes that have read the stage themselves. Racecheck does not let one speak for its warp.
  JM_INLINE void free_previous_by_lane() const { barrier(previous(), 1).arrive(); }

  JM_INLINE void advance() {
    const bool wraps = stage_ == Config::stages - 1;
    stage_ = wraps ? 0 : stage_ + 1;
    lap_ ^= wraps;
  }

 private:
  JM_INLINE int previous() const { return (stage_ ? stage_ : Config::stages) - 1; }

  JM_INLINE Barrier barrier(int stage, int which) const {
    return {first_ + Config::barriers_offset + (2 * stage + which) * Barrier::kBytes};
  }

  LocalAddress first_;
  int stage_ = 0, lap_ = 0;
};

}  // namespace jm::ptx
