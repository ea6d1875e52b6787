// Chooses among the built blocks by the shape of the problem.
#pragma once

#include <cmath>
#include <span>

#include "kernels/gemm/hopper/ragged.hpp"

namespace jm::hopper {

struct Choice {
  Shape block;
  int local_bytes, group_size;
  Launch (*launch)(const Args&, Grid);
  bool ragged;
  int cluster = 1;

  template <class Config>
  static constexpr Choice of() {
    using Kernel = std::conditional_t<Config::ragged, RaggedGemm<Config>, Gemm<Config>>;
    return {Config::block, Config::local_bytes, Config::group_size, &jm::launch<Kernel>,
            Config::ragged};
  }

  // Roughly, to rank choices by. Whole waves count, so a block that wastes less of the last wave
  // can beat a larger one.
  double cycles(const Request& request) const {
    constexpr double kElementsWrittenPerCycle = 6;  // by each multiprocessor, while all write
    constexpr double kCyclesBetweenBlocks = 300, kCyclesToStartAGroup = 200;
    // Sharing B in a cluster saves a little power, which counts only for many waves of wide blocks.
    constexpr double kTimeWithSharedB = 0.99;
    constexpr int kManyWaves = 8, kWidestNarrowBlock = 128;

    const Problem& problem = request.problem;
    const auto [m, n, k] = block;
    const double jobs =
        double(problem.batch) * ceil_div(problem.m, m * cluster) * ceil_div(problem.n, n);
    const double waves = std::ceil(jobs / (request.device.compute_units / cluster));
    // Shared memory moves one row a cycle, and a step is as quick as it can be filled and read.
    const double rows_filled = m + n, rows_read = m / kInstructionRows * (kInstructionRows + n);
    const bool saves_power = cluster == 2 && n > kWidestNarrowBlock && waves >= kManyWaves;
    const double multiplying =
        ceil_div(problem.k, k) * (rows_filled + rows_read) * (saves_power ? kTimeWithSharedB : 1);
    const double elements = std::min<Index>(m, problem.m) * std::min<Index>(n, problem.n);
    const double writing = elements / kElementsWrittenPerCycle;
    // Every block but the last is written while the next is multiplied.
    const double overlapped = std::max(multiplying, writing) + kCyclesBetweenBlocks;
    return kCyclesToStartAGroup * cluster + multiplying + (waves - 1) * overlapped + writing;
  }
};

// A knob of 0 leaves the choice open. There is none if the knobs name a block that is not built.
inline std::optional<Choice> choose(const Request& request, std::span<const Choice> built) {
  const auto allows = [&](const char* knob, Index value) {
    return request.knob(knob) == 0 || request.knob(knob) == value;
  };
  std::optional<Choice> best;
  for (Choice choice : built) {
    if (choice.ragged) continue;
    for (const int cluster : {1, 2}) {
      choice.cluster = cluster;
      if (allows("wg_m", choice.block.m) && allows("wg_n", choice.block.n) &&
          allows("cluster", cluster) && (!best || choice.cycles(request) < best->cycles(request))) {
        best = choice;
      }
    }
  }
  return best;
}

// The same block in the kernel for ragged rows, if that is built.
inline Choice ragged_twin(Choice choice, std::span<const Choice> built) {
  for (Choice twin : built) {
    twin.cluster = choice.cluster;
    if (twin.ragged && twin.block.m == choice.block.m && twin.block.n == choice.block.n)
      return twin;
  }
  return choice;
}

inline Plan refuse_block(std::span<const Choice> built) {
  std::string valid;
  for (const Choice& choice : built) {
    if (choice.ragged) continue;
    valid += (valid.empty() ? "" : ", ") + std::to_string(choice.block.m) + " by " +
             std::to_string(choice.block.n);
  }
  return Plan::refuse("that wg_m and wg_n are not built; choose from " + valid);
}

}  // namespace jm::hopper
