// Chooses the blocks of C that a CPU's threads work on. Host code.
#pragma once

#include <limits>

#include "core/plan.hpp"

namespace jm::cpu {

// The sizes worth trying along one axis: equal shares of the extent, up to a little over the
// preferred size so that 2049 rows are not a block more than 2048.
inline std::vector<Index> block_sizes(const Request& request, const std::string& knob, Index extent,
                                      Index unit) {
  if (request.is_fixed(knob)) return {request.knob(knob)};
  const Index units = ceil_div(extent, unit);
  const Index most = std::max<Index>(request.knob(knob) * 9 / 8 / unit, 1);
  std::vector<Index> sizes;
  for (Index size = std::min(units, most); size >= 1; --size) {
    if (size == ceil_div(units, ceil_div(units, size))) sizes.push_back(size * unit);
  }
  return sizes;
}

// The block with which the last thread ends soonest.
inline Shape choose_block(const Request& request, Shape step) {
  // Fetching a row of A or a column of B costs about as much as this many of its dot products.
  constexpr double kFetchCost = 48;
  const Problem& problem = request.problem;
  Shape best{.k = static_cast<int>(block_sizes(request, "wg_k", problem.k, step.k).front())};
  double least = std::numeric_limits<double>::infinity();
  for (const Index m : block_sizes(request, "wg_m", problem.m, step.m)) {
    for (const Index n : block_sizes(request, "wg_n", problem.n, step.n)) {
      const Index blocks = problem.batch * ceil_div(problem.m, m) * ceil_div(problem.n, n);
      const double rounds = ceil_div(blocks, request.device.compute_units);
      const double cost = rounds * (m * n + kFetchCost * (m + n));
      if (cost < least) {
        least = cost;
        best = {static_cast<int>(m), static_cast<int>(n), best.k};
      }
    }
  }
  return best;
}

}  // namespace jm::cpu
