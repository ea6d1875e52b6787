// Chooses the blocks of C that a CPU's threads work on. Host code.
#pragma once

#include <limits>

#include "core/plan.hpp"

namespace jm::cpu {

// The sizes worth trying along one axis, largest first: equal shares of the extent, up to a little
// over the preferred size so that 2049 rows are not a block more than 2048.
inline std::vector<int> block_sizes(const Request& request, const std::string& knob, Index extent,
                                    Index unit) {
  if (request.is_fixed(knob)) return {static_cast<int>(request.knob(knob))};
  const Index units = ceil_div(extent, unit);
  std::vector<int> sizes;
  for (Index size = std::min(units, request.knob(knob) * 9 / 8 / unit); size >= 1; --size) {
    if (size == ceil_div(units, ceil_div(units, size))) sizes.push_back(size * unit);
  }
  return sizes;
}

// What a row of A and a column of B cost a block, in dot products. The plain kernel packs its rows.
struct EdgeCosts {
  double row = 64, column = 32;
};

// Of the blocks that fit, the one with which the last thread should end soonest.
template <class Fits>
std::optional<Shape> choose_block(const Request& request, Shape step, Fits fits,
                                  EdgeCosts costs = {}) {
  // Threads never run alike, so the last of them ends about this many blocks late.
  constexpr double kTail = 0.75;
  const Problem& problem = request.problem;
  const auto heights = block_sizes(request, "wg_m", problem.m, step.m);
  const auto widths = block_sizes(request, "wg_n", problem.n, step.n);

  std::optional<Shape> best;
  double least = std::numeric_limits<double>::infinity();
  for (const int k : block_sizes(request, "wg_k", problem.k, step.k)) {
    for (const int m : heights) {
      for (const int n : widths) {
        const Index blocks = problem.batch * ceil_div(problem.m, m) * ceil_div(problem.n, n);
        const double rounds = std::max(1.0 * blocks / request.device.compute_units, 1.0) + kTail;
        const double cost = rounds * (1.0 * m * n + costs.row * m + costs.column * n);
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

}  // namespace jm::cpu
