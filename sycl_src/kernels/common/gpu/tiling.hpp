// How C is shared out: a work-group takes wg_m by wg_n, and each of its sub-groups one block of
// that.
#pragma once

#include "kernels/common/gpu/config.hpp"
#include "tile/finish.hpp"

namespace jm::gpu {

// A sub-group's row and column within its work-group, and its block of C, which may lie outside.
struct SubGroupPlace {
  int i, j;
  Corner corner;
};

template <class Config>
struct Tiling {
  static constexpr Shape block = Config::block;
  static constexpr int kLanes = Config::Arch::sub_group_size;
  // A work-group lives on one Xe core, which has 64 threads, or 32 with the large register file.
  static constexpr int kMostSubGroups = Config::large_registers ? 32 : 64;

  unsigned down, across;                // sub-groups in a work-group
  unsigned groups_down, groups_across;  // work-groups in a matrix

  JM_INLINE SubGroupPlace place_of(Item item) const {
    const unsigned group = item.get_group(0), own = item.get_sub_group().get_group_linear_id();
    const unsigned i = own / across, j = own % across, group_row = group / groups_across;
    const Index block_row = group_row % groups_down * down + i;
    const Index block_column = group % groups_across * across + j;
    return {int(i), int(j), {group_row / groups_down, block_row * block.m, block_column * block.n}};
  }

  static std::vector<Knob> knobs() {
    const auto around = [](Index preferred, Index least) {
      std::vector<Index> values{preferred / 4, preferred / 2, preferred, preferred * 2};
      std::erase_if(values, [&](Index value) { return value < least; });
      return values;
    };
    constexpr Shape preferred = Config::work_group;
    return {{"wg_m", preferred.m, around(preferred.m, block.m)},
            {"wg_n", preferred.n, around(preferred.n, block.n)}};
  }

  // Follows the knobs. Those that the user left alone shrink to the problem and to the device.
  std::optional<Plan> choose_or_refuse(const Request& request) {
    const Problem& problem = request.problem;
    const Index most = std::min<Index>(kMostSubGroups, request.device.max_group_size / kLanes);
    if (most == 0) return Plan::refuse("the device's work-groups are smaller than a sub-group");
    for (const auto& [knob, unit] : {std::pair{"wg_m", block.m}, {"wg_n", block.n}}) {
      const Index limit = request.is_fixed(knob) ? most : kMostSubGroups;
      if (auto refusal = request.refuse_unless_multiple(knob, unit, limit * unit)) return refusal;
    }
    const bool free_m = !request.is_fixed("wg_m"), free_n = !request.is_fixed("wg_n");
    down = request.knob("wg_m") / block.m;
    across = request.knob("wg_n") / block.n;
    if (free_m) down = std::min<Index>(down, ceil_div(problem.m, block.m));
    if (free_n) across = std::min<Index>(across, ceil_div(problem.n, block.n));
    while (down * across > most) {
      const bool shrink_m = free_m && down > 1, shrink_n = free_n && across > 1;
      if (!shrink_m && !shrink_n) {
        return request.refuse_knob("wg_n", "a multiple of " + std::to_string(block.n) + " up to " +
                                               std::to_string(most / down * block.n) +
                                               ", or a smaller wg_m: a work-group has at most " +
                                               std::to_string(most) + " sub-groups");
      }
      if (shrink_m && (down >= across || !shrink_n)) {
        down /= 2;
      } else {
        across /= 2;
      }
    }
    groups_down = ceil_div(problem.m, down * block.m);
    groups_across = ceil_div(problem.n, across * block.n);
    return std::nullopt;
  }

  Blocking blocking() const { return {{"wg_m", down * block.m}, {"wg_n", across * block.n}}; }

  Grid grid(Index batch, Index local_bytes = 0) const {
    return {batch * groups_down * groups_across, down * across * kLanes, local_bytes};
  }
};

}  // namespace jm::gpu
