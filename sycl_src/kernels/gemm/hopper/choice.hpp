// Chooses among the built blocks by an estimate of their cycles, which need only rank them.
//
// The constants are round figures, fitted on an H100 to random shapes.
#pragma once

#include <cmath>
#include <span>

#include "kernels/common/gpu/built_blocks.hpp"
#include "kernels/gemm/hopper/ragged.hpp"

namespace jm::hopper {

struct Choice {
  Shape block;
  int slices, stages, local_bytes, group_size;
  Launch (*launch)(const Args&, Grid);
  bool ragged;
  int cluster = 1;

  template <class Config,
            class Kernel = std::conditional_t<Config::ragged, RaggedGemm<Config>, Gemm<Config>>>
  static constexpr Choice of() {
    return {Config::block,      Config::slices,      Config::stages, Config::local_bytes,
            Config::group_size, &jm::launch<Kernel>, Config::ragged};
  }
};

// Of one multiprocessor. Whole waves count, so a block that wastes less of the last wave can beat a
// larger one.
inline double cycles_of(const Choice& choice, const Request& request) {
  constexpr double kCyclesPerTurnOfTheLoop = 300, kCyclesPerRowMultiplied = 0.5;
  // A plan cannot know whether the operands are in L2. Only small ones are not worth providing for.
  constexpr double kLatencyOfMemory = 1300, kSmallOperandBytes = 8e6;
  constexpr double kCyclesPerOutput = 0.11, kCyclesPerColumnOfC = 4.6;
  constexpr double kCyclesBetweenBlocks = 1200, kCyclesToSetUp = 1400, kCyclesToPair = 700;
  // Sharing B in a cluster saves a little power, which counts only for waves of wide blocks.
  constexpr double kTimeWithSharedB = 0.99;
  constexpr int kManyWaves = 3, kWidestNarrowBlock = 128;

  const Problem& problem = request.problem;
  const auto [m, n, k] = choice.block;
  const Index units = request.device.compute_units, cluster = choice.cluster;
  const double jobs =
      1. * problem.batch * ceil_div(problem.m, m * cluster) * ceil_div(problem.n, n);
  const double waves = std::ceil(jobs / (units / cluster)), steps = ceil_div(problem.k, k);
  const double rows = std::min<Index>(m, problem.m), columns = std::min<Index>(n, problem.n);
  const double operand_bytes =
      steps * choice.slices * kRowBytes *
      (1. * problem.a_batch * problem.m + 1. * problem.b_batch * problem.n);

  // A step waits for shared memory, which moves a row each cycle, for its loop, or for main memory.
  const double rows_filled = choice.slices * (rows + n);
  const double rows_read = choice.slices * (m / kInstructionRows) * (kInstructionRows + n);
  const double step = std::max(
      {rows_filled + rows_read, kCyclesPerTurnOfTheLoop + rows_read * kCyclesPerRowMultiplied,
       operand_bytes > kSmallOperandBytes ? kLatencyOfMemory / (choice.stages - 1) : 0});
  const bool saves_power = cluster == 2 && n > kWidestNarrowBlock && waves >= kManyWaves;
  const double multiplying = steps * step * (saves_power ? kTimeWithSharedB : 1);
  const double writing = columns * (rows * kCyclesPerOutput + kCyclesPerColumnOfC);

  // A launch sets itself up during the one before, if that leaves it room.
  const bool leaves_room = choice.local_bytes <= kHalfSharedBytes || 2 * jobs * cluster <= units;
  const double starting = !leaves_room * kCyclesToSetUp + (cluster - 1) * kCyclesToPair;
  // Every block but the last is written while the next is multiplied.
  const double overlapped = std::max(multiplying, writing) + kCyclesBetweenBlocks;
  return starting + multiplying + (waves - 1) * overlapped + writing;
}

// There is none if the knobs name a block that is not built.
inline std::optional<Choice> choose(const Request& request, std::span<const Choice> built) {
  std::optional<Choice> best;
  for (Choice choice : built) {
    if (choice.ragged || !allows_block(request, choice.block)) continue;
    for (const int cluster : {1, 2}) {
      choice.cluster = cluster;
      if (!allows(request, "cluster", cluster)) continue;
      if (!best || cycles_of(choice, request) < cycles_of(*best, request)) best = choice;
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

}  // namespace jm::hopper
