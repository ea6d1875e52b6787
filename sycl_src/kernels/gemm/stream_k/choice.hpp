// Chooses stream-K's block, and how many steps of K each work-group takes, by estimating cycles.
//
// The constants are round figures, fitted on an H100 to random shapes. Other GPUs use them too. A
// core is a multiprocessor, or one of Intel's Xe-cores.
#pragma once

#include <cmath>
#include <span>

#include "kernels/common/gpu/built_blocks.hpp"
#include "kernels/gemm/stream_k/kernel.hpp"

namespace jm::stream_k {

// One of the blocks that are built.
struct Variant {
  Shape block, part;
  int sub_groups, group_size, stages, local_bytes;
  Launch (*launch)(const Args&, Grid);

  template <class Loop, class Config = typename Loop::Config>
  static constexpr Variant of() {
    return {Config::block, Config::part,      Config::sub_groups,       Config::group_size,
            Loop::stages,  Loop::local_bytes, &jm::launch<Kernel<Loop>>};
  }
};

struct Choice {
  Variant variant;
  Index jobs, steps;
  Index whole_jobs, share;  // the steps of the other jobs go to work-groups in shares of this many

  Index sharers() const { return ceil_div((jobs - whole_jobs) * steps, share); }
};

template <class Arch>
class CostModel {
  // A core's cycles for one step: to multiply, to fill a stage, and to load tiles from it.
  static constexpr double kCyclesPerProduct = 1. / 4096;
  static constexpr double kCyclesPerByteFilled = 0.005, kCyclesPerByteLoaded = 0.0075;
  // Until a copy lands. The stages that are in flight divide this.
  static constexpr double kLatencyOfL2 = 500, kLatencyOfMemory = 750;
  static constexpr double kCyclesPerWave = 1200, kCyclesPerOutput = 0.25;
  static constexpr double kCyclesPerTicket = 2000, kCyclesPerPartialSum = 0.55;  // of a sub-group
  // Shares that straddle jobs are at different depths of K, and so seldom find each other's
  // operands in L2.
  static constexpr double kTimeOutOfStep = 1.28;
  static constexpr double kL2Bytes = 30e6, kMemoryBytesPerCycle = 1500;
  static constexpr Index kMostSubGroups = 16, kMostWaves = 4, kLeastShare = 2;

 public:
  explicit CostModel(const Request& request)
      : request_(request),
        problem_(request.problem),
        cores_(std::max<Index>(1, request.device.compute_units / Arch::units_per_core)) {}

  // There is none if the knobs name no block that fits.
  std::optional<Choice> best(std::span<const Variant> built) const {
    std::optional<Choice> best;
    for (const Variant& variant : built) {
      if (!allows_block(request_, variant.block)) continue;
      if (variant.local_bytes > request_.device.local_bytes) continue;
      for (const Choice& choice : ways_to_share(variant)) {
        if (!best || cycles(choice) < cycles(*best)) best = choice;
      }
    }
    return best;
  }

 private:
  // How many work-groups a core holds at once.
  Index resident(const Variant& variant) const {
    const Index most = std::max<Index>(1, kMostSubGroups / variant.sub_groups);
    return std::min(most, request_.device.local_bytes / variant.local_bytes);
  }

  std::vector<Choice> ways_to_share(const Variant& variant) const {
    const auto [m, n, k] = variant.block;
    const Index jobs = problem_.batch * ceil_div(problem_.m, m) * ceil_div(problem_.n, n);
    const Index steps = ceil_div(problem_.k, k), given = request_.knob("share");
    const auto sharing = [&](Index wave, Index share) {
      return Choice{variant, jobs, steps, share < steps ? jobs / wave * wave : jobs,
                    std::min(share, steps)};
    };
    const Index full_wave = cores_ * resident(variant);
    if (given) return {sharing(full_wave, given)};

    std::vector<Choice> ways{sharing(full_wave, steps)};
    for (Index wave = cores_; wave <= full_wave; wave += cores_) {
      const Index left_over = jobs % wave;
      if (left_over == 0 || jobs >= kMostWaves * wave) continue;
      // Evenly, or with as many whole parts of each job as the wave has room for.
      for (const Index share :
           {ceil_div(left_over * steps, wave), ceil_div(steps, wave / left_over)}) {
        if (share >= kLeastShare) ways.push_back(sharing(wave, share));
      }
    }
    return ways;
  }

  double cycles(const Choice& choice) const {
    const Variant& variant = choice.variant;
    const auto [m, n, k] = variant.block;
    const double rows = std::min<Index>(m, problem_.m), line_bytes = k * sizeof(bf16);
    const double operand_bytes = 1. * problem_.k * sizeof(bf16) *
                                 (problem_.a_batch * problem_.m + problem_.b_batch * problem_.n);
    const bool is_in_l2 = operand_bytes <= kL2Bytes;

    const double lines_loaded = variant.sub_groups * (variant.part.m + variant.part.n);
    const double step = kCyclesPerProduct * m * n * k +
                        kCyclesPerByteFilled * line_bytes * (rows + n) +
                        kCyclesPerByteLoaded * line_bytes * lines_loaded;
    const double wait = (is_in_l2 ? kLatencyOfL2 : kLatencyOfMemory) / (variant.stages - 1);
    // Work-groups on one core take turns with its units, but wait at the same time.
    const auto cycles_of = [&](Index groups, double steps, double adding) {
      const Index each = ceil_div(groups, cores_), waves = ceil_div(each, resident(variant));
      return steps * std::hypot(each * step, waves * wait) + each * rows * n * kCyclesPerOutput +
             waves * (kCyclesPerWave + adding);
    };

    const bool straddles = choice.steps % choice.share != 0;
    const double sums_moved = 1. * choice.steps / choice.share + 2 + straddles;
    const double adding = (1 + straddles) * kCyclesPerTicket +
                          sums_moved * rows * n / variant.sub_groups * kCyclesPerPartialSum;
    const double on_cores =
        cycles_of(choice.whole_jobs, choice.steps, 0) +
        cycles_of(choice.sharers(), choice.share * (straddles ? kTimeOutOfStep : 1), adding);
    // A little more than the larger, so that the cores still decide where memory is the limit.
    const double in_memory = is_in_l2 ? 0 : operand_bytes / kMemoryBytesPerCycle;
    return std::sqrt(std::hypot(on_cores * on_cores, in_memory * in_memory));
  }

  const Request& request_;
  const Problem& problem_;
  Index cores_;
};

}  // namespace jm::stream_k
