// Stream-K on any GPU's tiles: a GEMM that keeps every compute unit busy, whatever its shape.
//
// A job is one block of C, and a wave is as many jobs as the device runs at once. The jobs of whole
// waves get a work-group each. The steps of K of those that are left over are laid end to end, and
// shared evenly among more work-groups, each of which so has a stretch of one job or of two.
//
// The loop over K is that of rung 5 or rung 7 of the ladder.
#pragma once

#include "kernels/gemm/stream_k/partial_sums.hpp"

namespace jm::stream_k {

struct Args : GemmArgs {
  Schedule schedule;  // its `jobs` are those that are left over
  int whole_jobs;
  PartialSums partial_sums;
};

// A block of C, and the steps of its operands that one work-group multiplies. A is read in place.
// B is packed so that each step of a block is one run of bytes.
template <class Config>
struct Stretch : ladder::BlockOfC<Config> {
  using T = typename Config::T;
  static constexpr Shape block = Config::block;
  ladder::GlobalMatrix<T, Layout::row_major> a;
  const Stored<T>* b;
  int steps;

  using ladder::BlockOfC<Config>::BlockOfC;

  // For once the block is known.
  JM_INLINE void take(const GemmArgs& args, int matrix_of_b, int first_step, int count) {
    const Index k = Index{first_step} * block.k;
    a = {args.a.at<Stored<T>>(this->matrix, this->top, k), args.a.row_stride};
    b = args.b.at<Stored<T>>(matrix_of_b, k, this->left);
    steps = count;
  }

  JM_INLINE auto a_at(int step) const { return a.from(0, Index{step} * block.k); }
  JM_INLINE ladder::GlobalMatrix<T, Config::b_layout> b_at(int step) const {
    return {b + Index{step} * (block.k * block.n),
            ladder::Lines<T, Config::b_layout>::along(block.k, block.n)};
  }
  JM_INLINE bool has_row(int own, int below) const {
    return below < this->bottom - this->top - own;
  }
};

// A Loop has a ladder::Config, its `stages` and `local_bytes`, and multiply().
template <class Loop>
struct Kernel {
  using Config = typename Loop::Config;
  using Args = stream_k::Args;
  static constexpr auto properties = ladder::Rung<Config>::properties;

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const typename Config::Tiles tiles(item, args.watch, {local, Loop::local_bytes});
    const Schedule& schedule = args.schedule;
    const int sharer = item.get_group(0) - args.whole_jobs, steps = schedule.steps.value();
#pragma nounroll
    for (int turn = 0;; ++turn) {
      Work work = sharer < 0 ? Work{sharer, 0, steps, true} : schedule.work_of<true>(sharer, turn);
      // The compiler believes that only a broadcast value is the same for a whole work-group.
      if constexpr (Config::Arch::has_eu_fusion) {
        work.steps = sycl::group_broadcast(item.get_group(), work.steps);
        work.is_last = sycl::group_broadcast(item.get_group(), int{work.is_last});
      }
      const Position at = schedule.position_of(args.whole_jobs + work.job, 0);
      Stretch<Config> stretch(args, item);
      stretch.matrix = at.matrix;
      stretch.top = at.down * Config::block.m;
      stretch.left = at.across * Config::block.n;
      stretch.take(args, at.matrix, work.first_step, work.steps);

      ladder::Accumulators<Config> acc(tiles);
      Loop::multiply(acc, tiles, stretch, item, local);
      const ladder::Staging<Config> staging(args, stretch, item, local);
      if (work.steps == steps) {
        acc.store(staging, args.c.scale());
      } else {
        args.partial_sums.add(acc, staging, schedule, work.job, sharer, item, args.c.scale());
      }
      if (work.is_last) return;
      ladder::local_barrier(item);
    }
  }
};

}  // namespace jm::stream_k
