// The one work-item that has TMA fill the ring.
#pragma once

#include "kernels/gemm/hopper/args.hpp"

namespace jm::hopper {

// Also tells the stage how many bytes of B TMA will bring.
template <class Config>
JM_INLINE void copy_a(const Args& args, const Ring<Config>& ring, Position at, int step,
                      int b_bytes) {
  ring.filled().arrive_expecting(Config::slices * args.a_box_bytes + b_bytes);
  unrolled<Config::slices>([&](int slice) JM_LAMBDA {
    tma_load_box(ring.a() + slice * Config::a_slice_bytes, args.a_map,
                 step * Config::block.k + slice * Config::slice_k, at.down * Config::block.m,
                 args.a.batch_stride ? at.matrix : 0, ring.filled());
  });
}

// In a pair, each work-group fetches half of B for both.
template <class Config>
JM_INLINE void copy_b(const Args& args, const Ring<Config>& ring, Index index, int rank) {
  constexpr int kHalf = Config::b_bytes / 2;
  const std::byte* b = args.packed_b + index * Config::b_bytes;
  if (args.schedule.cluster == 1)
    return tma_load_bytes(ring.b(), b, Config::b_bytes, ring.filled());
  tma_multicast_bytes(ring.b() + rank * kHalf, b + rank * kHalf, kHalf, ring.filled());
}

// wait_for_a(step) returns true once that step's part of A may be read, or false if others put it
// into the stage.
template <class Config, class WaitForA>
JM_INLINE void produce(const Args& args, int group, std::byte* local, WaitForA wait_for_a) {
  const Schedule& schedule = args.schedule;
  const int rank = schedule.rank_of(group);
  Ring<Config> ring(local);
  for (int turn = 0;; ++turn) {
    const Work work = schedule.work_of<Config::stream_k>(group, turn);
    const Position at = schedule.position_of(work.job, rank);
    const int b_block = at.matrix * args.b_blocks_across + at.across;
    // Every other block runs down K backwards, and so starts with what is still in L2.
    const bool backwards = !Config::stream_k && turn % 2;

#pragma nounroll
    for (int i = 0; i < work.steps; ++i, ring.advance()) {
      const int step = work.first_step + (backwards ? work.steps - 1 - i : i);
      const bool copies_a = wait_for_a(step);
      ring.wait_until_freed();
      if (copies_a) {
        copy_a<Config>(args, ring, at, step, Config::b_bytes);
      } else {
        ring.filled().arrive_expecting(Config::b_bytes);
      }
      copy_b(args, ring, Index{b_block} * schedule.steps.value() + step, rank);
    }
    if (work.is_last) break;
  }
  if (schedule.cluster == 1) return;
  // These barriers must outlive the last arrival from the other work-group.
#pragma nounroll
  for (int i = 0; i < Config::stages; ++i, ring.advance()) ring.wait_until_freed();
}

}  // namespace jm::hopper
