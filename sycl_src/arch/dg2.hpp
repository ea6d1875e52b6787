// Intel Arc A-series (DG2) and Arrow Lake H: XMX at 8 lanes, with no two-dimensional block loads.
#pragma once

#include "arch/family.hpp"

namespace jm {

struct Dg2 : Family<software::Dg2> {
  static constexpr bool has_large_registers = true;
  static constexpr bool has_eu_fusion = true;
  static constexpr int units_per_core = 16;

  template <class T>
  static constexpr Shape tile{8, 8, 32 / sizeof(T)};
};

}  // namespace jm
