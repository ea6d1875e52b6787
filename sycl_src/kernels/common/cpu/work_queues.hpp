// Shares numbered tasks among a CPU's threads, so that each gets the same ones at every launch.
//
// The runtime hands work-groups to whichever thread is free, so a core would seldom find its last
// operands still in L2. Here there is one work-group for each thread, and one queue of consecutive
// tasks. A thread works through its own queue from the front, and then steals from the back of the
// others. Every task is claimed by one atomic exchange, so it runs once whoever takes which queue.
//
// Tasks that are too large to leave anything in L2 can share one queue instead. Those in progress
// are then consecutive, and find each other's operands in the last-level cache.
#pragma once

#include "kernels/common/buffers.hpp"

namespace jm::cpu {

// The CPU runtime adds a copy for sixteen work-items to any kernel that has an atomic. That copy never
// runs, but takes twenty seconds to compile. A loop with two entries, like this one, prevents it.
JM_INLINE void keep_from_widening() {
  volatile int turns = 0;
  if (turns) goto middle;
top:
  turns = turns + 1;
middle:
  turns = turns + 1;
  if (turns < 2) goto top;
}

class WorkQueues {
 public:
  WorkQueues() = default;

  // Takes its memory from the plan's scratch.
  WorkQueues(Plan& plan, const Request& request, Index tasks, bool is_shared = false)
      : threads_(std::min(tasks, request.device.compute_units)),
        queues_(is_shared ? 1 : threads_),
        fewest_(tasks / queues_),
        longer_(tasks % queues_),
        taken_(take_scratch<Counter>(plan, request, queues_)),
        laps_(take_scratch<Counter>(plan, request, threads_)),
        finished_(take_scratch<Counter>(plan, request, 1)),
        owners_(take_scratch<Index>(plan, request, threads_)) {}

  Grid grid(Index local_bytes) const { return {threads_, 1, local_bytes}; }

  // Calls run(task, next), where `next` is the task that is likely to follow, or -1.
  template <class Run>
  JM_INLINE void work(Item item, Run run) const {
    keep_from_widening();
    const Index lap = laps_[item.get_group(0)].value ^= kLap;
    const Index home = queues_ > 1 ? own_queue(item) : 0;
    const Atomic finished(finished_->value);
    // A thread finishes only when it has seen every queue empty, so the others need not look.
    for (Index turn = 0; turn < queues_; ++turn) {
      if (turn > 0 && finished.load() == lap) return;
      const Index queue = home + turn < queues_ ? home + turn : home + turn - queues_;
      const Index first = queue * fewest_ + sycl::min(queue, longer_);
      const Index count = fewest_ + (queue < longer_);
      const Atomic taken(taken_[queue].value);
      const bool is_own = turn == 0;
      while (true) {
        Index seen = taken.load();
        const Index before = (seen & kLap) == lap ? seen - lap : 0;
        const Index left = count - front_of(before) - back_of(before);
        if (left == 0) break;
        const Index after = lap + before + (is_own ? 1 : kOneFromTheBack);
        if (!taken.compare_exchange_strong(seen, after)) continue;
        const Index task = first + (is_own ? front_of(before) : count - 1 - back_of(before));
        const Index next = is_own ? task + 1 : task - 1;
        run(task, left > 1 && queues_ == threads_ ? next : -1);
      }
    }
    finished.store(lap);
  }

 private:
  using Atomic = sycl::atomic_ref<Index, sycl::memory_order::relaxed, sycl::memory_scope::device,
                                  sycl::access::address_space::global_space>;
  // Apart by two cache lines, which the hardware fetches in pairs.
  struct alignas(128) Counter {
    Index value;
  };

  // A queue's counter holds how many tasks were taken from each end, and in which lap. Launches
  // alternate between two laps, so a count from the last one stands for zero. To reset the counters
  // instead, the threads would have to count themselves out, one after another.
  static constexpr Index kOneFromTheBack = Index{1} << 31, kLap = Index{1} << 62;
  JM_INLINE static Index front_of(Index taken) { return taken & (kOneFromTheBack - 1); }
  JM_INLINE static Index back_of(Index taken) { return taken >> 31; }

  // SYCL does not say which thread runs a work-group, but its private memory lies on that thread's
  // stack. The first threads to come each become the owner of a queue.
  JM_INLINE Index own_queue(Item item) const {
    constexpr Index kSameStackBytes = 1 << 18;
    volatile char on_the_stack = 0;
    const auto stack = reinterpret_cast<Index>(&on_the_stack);
    for (Index queue = 0; queue < threads_; ++queue) {
      Index owner = Atomic(owners_[queue]).load();
      if (owner == 0 && Atomic(owners_[queue]).compare_exchange_strong(owner, stack)) return queue;
      if (sycl::abs(owner - stack) < kSameStackBytes) return queue;
    }
    return item.get_group(0);
  }

  Index threads_, queues_;
  Index fewest_, longer_;  // the first `longer_` queues have one task more than the fewest
  Counter *taken_, *laps_, *finished_;
  Index* owners_;
};

}  // namespace jm::cpu
