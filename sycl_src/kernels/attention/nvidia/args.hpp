// What NVIDIA's attention kernels are given, and the problems that they take.
#pragma once

#include "kernels/attention/args.hpp"
#include "kernels/attention/nvidia/jobs.hpp"

namespace jm::attention::nvidia {

struct Args : attention::Args {
  Jobs jobs;

  // The last key that a query sees.
  JM_INLINE int last_key(int query) const {
    return causal ? sycl::min(query, int(keys) - 1) : int(keys) - 1;
  }

  // How many steps of that many keys the queries before `end` need.
  template <unsigned step_keys>
  JM_INLINE int steps_for(int end) const {
    return last_key(end - 1) / step_keys + 1;
  }

  // And in how many of them a query sees every key, as do all queries after it.
  template <unsigned step_keys>
  JM_INLINE int unmasked_steps_for(int query) const {
    return (last_key(query) + 1) / step_keys;
  }
};

// Restates the problem with a K and V for each head, and no mask but the plain causal one.
inline std::optional<Plan> restate_or_refuse(Problem& problem) {
  constexpr Index kMost = Index{1} << 30;
  if (problem.window && problem.window < (problem.causal_end ? problem.n : problem.m)) {
    return Plan::refuse("it has no sliding window");
  }
  if (problem.causal_end && problem.m == 1) problem.causal = false;
  if (problem.causal && problem.causal_end && problem.m != problem.n) {
    return Plan::refuse("its causal mask is aligned to the first key");
  }
  if (problem.causal && problem.b_batch != problem.batch) {
    return Plan::refuse("under a mask, its heads cannot share their keys");
  }
  problem.m *= problem.batch / problem.b_batch;
  problem.batch = problem.b_batch;
  problem.causal_end = false;
  problem.window = 0;
  if (problem.k != 64 && problem.k != 128) {
    return Plan::refuse("its head size is 64 or 128, not " + std::to_string(problem.k));
  }
  if (std::max({problem.m, problem.n, problem.batch}) > kMost ||
      problem.batch * ceil_div(std::max(problem.m, problem.n), 64) > kMost) {
    return Plan::refuse("its queries, keys and blocks are counted in 31 bits");
  }
  return std::nullopt;
}

}  // namespace jm::attention::nvidia
