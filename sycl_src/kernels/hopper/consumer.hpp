// A warp of one of the warp-groups that multiply what the ring holds.
#pragma once

#include "kernels/hopper/args.hpp"
#include "kernels/hopper/outbox.hpp"
#include "kernels/hopper/ring.hpp"

namespace jm::hopper {

template <class Config>
class Consumer {
 public:
  JM_INLINE Consumer(const Args& args, int group, unsigned warp, std::byte* local)
      : args_(args),
        group_(group),
        warp_(warp),
        index_(warp / 4),
        ring_(local),
        outbox_(args, local, warp) {}

  JM_INLINE void run_whole_blocks() {
    int turn = 0;
    Work work = work_of(turn);
    while (true) {
      // Spreads the waiting sums evenly over the steps, and apart for each warp-group.
      int credit = (work.steps - 1) >> index_;
      const int lead = Config::consumers > 1 && work.is_last ? args_.lead : 0;
      multiply(work.steps, lead, [&]() JM_LAMBDA {
#pragma nounroll
        for (credit += outbox_.kSends; credit >= work.steps && !outbox_.is_empty();
             credit -= work.steps) {
          outbox_.send_some();
        }
      });
      work = work_of(turn = opaque(turn));  // anew, for there is no register to keep it in
      if (work.is_last) break;
      outbox_.take(sums_, origin_of(work));
      work = work_of(++turn);
    }
    outbox_.send_now(sums_, origin_of(work));
  }

  JM_INLINE void run_share_of_steps() {
    for (int turn = 0;; ++turn) {
      const Work work = work_of(turn);
      const Origin origin = origin_of(work);
      multiply(work.steps, 0, []() JM_LAMBDA {});
      if (origin.row < args_.m &&
          args_.parts.combine<Config>(sums_, args_.schedule, work, group_, warp_)) {
        outbox_.send_now(sums_, origin);
      }
      if (work.is_last) return;
    }
  }

 private:
  JM_INLINE Work work_of(int turn) const {
    return args_.schedule.work_of<Config::stream_k>(group_, turn);
  }

  JM_INLINE Origin origin_of(Work work) const {
    const Position at = args_.schedule.position_of(work.job, args_.schedule.rank_of(group_));
    return {at.matrix, at.down * Config::block.m + warp_ * kPieceRows, at.across * Config::block.n};
  }

  // A stage is freed one step late, so that the tensor cores always have products queued.
  template <class Meanwhile>
  JM_INLINE void multiply(int steps, int lead, Meanwhile meanwhile) {
    const int alone_from = opaque(steps - lead);
    int step = 0;
#pragma nounroll
    do {
      if (step == alone_from && index_ > 0) wait_at(index_);
      ring_.wait_until_filled();
      start_products<typename Config::T, Config::block.n>(
          sums_, ring_.rows(index_ * Config::consumer_a_bytes), ring_.rows(Config::a_bytes),
          step > 0);
      wait_for_products<1>();
      if (step > 0) ring_.free_previous(args_.schedule.cluster);
      ring_.advance();
      meanwhile();
    } while (++step < steps);
    if (alone_from < steps && index_ + 1 < Config::consumers) pass(index_ + 1);
    wait_for_sums(sums_);
    ring_.free_previous(args_.schedule.cluster);
  }

  const Args& args_;
  int group_, warp_, index_;
  Ring<Config> ring_;
  Outbox<Config> outbox_;
  Sums<Config::block.n> sums_ = {};
};

}  // namespace jm::hopper
