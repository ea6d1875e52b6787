// A warp of one of the warp-groups that multiply what the ring holds.
#pragma once

#include "kernels/gemm/hopper/args.hpp"
#include "kernels/gemm/hopper/fp8_accumulation.hpp"
#include "kernels/gemm/hopper/ragged_finish.hpp"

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
        store_(args, scale_of(args), local, warp) {}

  JM_INLINE void run_whole_blocks() {
    int turn = 0;
    Work work = work_of(turn);
    while (true) {
      // Spreads the waiting accumulators evenly over the steps, and apart for each warp-group.
      const int steps = first_run(work.steps);
      int credit = (steps - 1) >> index_;
      const int lead = Config::consumers > 1 && work.is_last ? args_.lead : 0;
      multiply(work.steps, lead, [&]() JM_LAMBDA {
        credit += store_.kSends;
#pragma nounroll
        for (; credit >= steps && !store_.is_empty(); credit -= steps) {
          store_.send_some();
        }
      });
      turn = opaque(turn);
      work = work_of(turn);  // anew, for there is no register to keep it in
      if (work.is_last) break;
      store_.take(acc_, origin_of(work));
      work = work_of(++turn);
    }
    store_.send_now(acc_, origin_of(work));
  }

  JM_INLINE void run_one_block(std::byte* local) {
    multiply(args_.schedule.steps.value(), args_.lead, []() JM_LAMBDA {});
    RaggedFinish<Config>(args_, origin_of(work_of(0)), local, warp_).send(acc_, scale_of(args_));
  }

  JM_INLINE void run_share_of_steps() {
    for (int turn = 0;; ++turn) {
      const Work work = work_of(turn);
      const Origin origin = origin_of(work);
      multiply(work.steps, 0, []() JM_LAMBDA {});
      if (origin.row < args_.m &&
          args_.parts.combine<Config>(acc_, args_.schedule, work, group_, warp_)) {
        store_.send_now(acc_, origin);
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

  JM_INLINE static int first_run(int steps) {
    return is_fp8<typename Config::T> ? sycl::min(steps, kMostFp8Depth / Config::block.k) : steps;
  }

  // meanwhile() is called after each step of the first run.
  template <class Meanwhile>
  JM_INLINE void multiply(int steps, int lead, Meanwhile meanwhile) {
    int left = steps - first_run(steps);
    add_steps(steps - left, left ? 0 : lead, false, meanwhile);
    if constexpr (is_fp8<typename Config::T>) {
#pragma nounroll
      while (left) {
        const int run = first_run(left);
        left -= run;
        const HighBits<Config> tops(acc_, store_.slots());
        add_steps(run, left ? 0 : sycl::min(lead, run), true, []() JM_LAMBDA {});
        tops.return_to(acc_);
      }
    }
  }

  // A stage is freed one step late, so that the tensor cores always have products queued.
  template <class Meanwhile>
  JM_INLINE void add_steps(int steps, int lead, bool continues, Meanwhile meanwhile) {
    const int alone_from = opaque(steps - lead);
    int step = 0;
#pragma nounroll
    do {
      if (step == alone_from && index_ > 0) wait_at(index_);
      ring_.wait_until_filled();
      start_step(continues || step > 0, step == steps - 1);
      wait_for_products<1>();
      if (step > 0) ring_.free_previous(args_.schedule.cluster);
      ring_.advance();
      meanwhile();
    } while (++step < steps);
    if (alone_from < steps && index_ + 1 < Config::consumers) pass(index_ + 1);
    wait_for_accumulators(acc_);
    ring_.free_previous(args_.schedule.cluster);
  }

  JM_INLINE void start_step(bool add, bool is_last) {
    using T = typename Config::T;
    const Rows a = ring_.rows(index_ * Config::consumer_a_bytes), b = ring_.rows(Config::a_bytes);
    if constexpr (Config::ragged) {
      // A K just past whole steps leaves the last one mostly zeros.
      const bool is_short =
          (unsigned(args_.k) - 1) * sizeof(Stored<T>) % kRowBytes < kInstructionBytes;
      if (is_last && is_short)
        return start_products<T, Config::block.n, T, kInstructionBytes>(acc_, a, b, add);
    }
    with_operand_types<T>(args_.fp8, [&]<class A, class B>(A, B) JM_LAMBDA {
      start_products<A, Config::block.n, B, Config::slices * kRowBytes>(acc_, a, b, add,
                                                                        Config::a_slice_bytes);
    });
  }

  JM_INLINE static AccumulatorOf<typename Config::T> scale_of(const Args& args) {
    if constexpr (!Config::is_scaled) return 1;
    return sycl::bit_cast<float>(uniform(sycl::bit_cast<int>(args.c.scale())));
  }

  const Args& args_;
  int group_, warp_, index_;
  Ring<Config> ring_;
  DeferredStore<Config> store_;
  Accumulators<Config::block.n> acc_ = {};
};

}  // namespace jm::hopper
