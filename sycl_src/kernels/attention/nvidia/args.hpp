// What NVIDIA's attention kernels are given, and the problems that they take.
#pragma once

#include "kernels/attention/args.hpp"
#include "kernels/attention/nvidia/jobs.hpp"

namespace jm::attention::nvidia {

struct Args : attention::Args {
  Jobs jobs;
  int keys_before;  // under a causal mask, query 0 sees these and then its own key
  Divisor sharing;  // this many matrices of Q have the same K and V

  // For a problem that restate_or_refuse has accepted.
  static Args of(const Request& request, Jobs jobs) {
    const Problem& problem = request.problem;
    Args args{attention::Args::of(request), jobs,
              int(problem.causal_end ? problem.n - problem.m : 0),
              Divisor(problem.batch / problem.b_batch)};
    args.queries = problem.m;
    return args;
  }

  // The last key that a query sees.
  JM_INLINE int last_key(int query) const {
    return causal ? sycl::min(query + keys_before, int(keys) - 1) : int(keys) - 1;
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

// Where no key is masked, the heads that share their keys become one, which reads them once.
inline std::optional<Plan> restate_or_refuse(Problem& problem) {
  constexpr Index kMost = Index{1} << 30;
  if (problem.window && problem.window < (problem.causal_end ? problem.n : problem.m)) {
    return Plan::refuse("it has no sliding window");
  }
  if (problem.causal_end && problem.m == 1) problem.causal = false;
  if (!problem.causal) {
    problem.m *= problem.batch / problem.b_batch;
    problem.batch = problem.b_batch;
    problem.causal_end = false;
  }
  problem.window = 0;
  if (problem.k != 64 && problem.k != 128) {
    return Plan::refuse("its head size is 64 or 128, not " + std::to_string(problem.k));
  }
  if (std::max({problem.m + problem.n, problem.batch}) > kMost ||
      problem.batch * ceil_div(std::max(problem.m, problem.n), 64) > kMost) {
    return Plan::refuse("its queries, keys and blocks are counted in 31 bits");
  }
  return std::nullopt;
}

}  // namespace jm::attention::nvidia
