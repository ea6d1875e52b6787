// The knobs wg_m and wg_n of a kernel that chooses among the blocks that are built. Each of `built`
// has a `block`. A knob of 0 leaves the choice open.
#pragma once

#include <set>

#include "core/plan.hpp"

namespace jm {

Knob block_knob(const char* name, const auto& built, int Shape::* extent) {
  std::set<Index> values{0};
  for (const auto& each : built) values.insert(each.block.*extent);
  return {name, 0, {values.begin(), values.end()}};
}

inline bool allows(const Request& request, const char* knob, Index value) {
  return request.knob(knob) == 0 || request.knob(knob) == value;
}

inline bool allows_block(const Request& request, Shape block) {
  return allows(request, "wg_m", block.m) && allows(request, "wg_n", block.n);
}

Plan refuse_block(const auto& built) {
  std::set<std::pair<int, int>> blocks;
  for (const auto& each : built) blocks.insert({each.block.m, each.block.n});
  std::string valid;
  for (const auto& [m, n] : blocks) {
    valid += (valid.empty() ? "" : ", ") + std::to_string(m) + " by " + std::to_string(n);
  }
  return Plan::refuse("that wg_m and wg_n are not built, or do not fit the device; choose from " +
                      valid);
}

}  // namespace jm
