// The sizes of block that are worth trying for a CPU's threads. Host code.
#pragma once

#include "core/plan.hpp"

namespace jm::cpu {

// The sizes up to `most` that cut an extent into equal shares of whole units, largest first.
inline std::vector<int> equal_shares(Index extent, Index unit, Index most) {
  const Index units = ceil_div(extent, unit);
  std::vector<int> sizes;
  for (Index size = std::clamp<Index>(most / unit, 1, units); size >= 1; --size) {
    if (size == ceil_div(units, ceil_div(units, size))) sizes.push_back(size * unit);
  }
  return sizes;
}

// Those that a knob allows: up to a little over a preferred size, so that 2049 rows are not a block
// more than 2048.
inline std::vector<int> block_sizes(const Request& request, const std::string& knob, Index extent,
                                    Index unit) {
  if (request.is_fixed(knob)) return {static_cast<int>(request.knob(knob))};
  return equal_shares(extent, unit, request.knob(knob) * 9 / 8);
}

}  // namespace jm::cpu
