// Chooses the block of the low-bit CPU kernel, in which decoding is what a column costs.
#pragma once

#include <limits>

#include "kernels/common/cpu/partition.hpp"

namespace jm::lowbit {

// Of the blocks that fit, the one with which the last thread should end soonest.
template <class Fits>
std::optional<Shape> choose_block(const Request& request, Shape step, Fits fits) {
  // In dot products. Every block decodes its columns again, while its rows come ready.
  constexpr double kCostOfARow = 32, kCostOfAColumn = 96;
  // Threads never run alike, so the last of them ends about this many blocks late.
  constexpr double kTail = 0.75;
  const Problem& problem = request.problem;
  const auto heights = cpu::block_sizes(request, "wg_m", problem.m, step.m);
  const auto widths = cpu::block_sizes(request, "wg_n", problem.n, step.n);

  std::optional<Shape> best;
  double least = std::numeric_limits<double>::infinity();
  for (const int k : cpu::block_sizes(request, "wg_k", problem.k, step.k)) {
    for (const int m : heights) {
      for (const int n : widths) {
        const Index blocks = problem.batch * ceil_div(problem.m, m) * ceil_div(problem.n, n);
        const double rounds = std::max(1.0 * blocks / request.device.compute_units, 1.0) + kTail;
        const double cost = rounds * (1.0 * m * n + kCostOfARow * m + kCostOfAColumn * n);
        if (cost < least && fits(Shape{m, n, k})) {
          least = cost;
          best = {m, n, k};
        }
      }
    }
    if (best) break;
  }
  return best;
}

}  // namespace jm::lowbit
