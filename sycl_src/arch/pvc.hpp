// Intel Data Center GPU Max (Ponte Vecchio): XMX at 16 lanes, fed by two-dimensional block loads.
#pragma once

#include "arch/family.hpp"

namespace jm {

struct Pvc : Family<software::Pvc> {
  static constexpr bool has_large_registers = true;
  static constexpr int units_per_core = 8;

  template <class T>
  static constexpr Shape tile{8, 16, 32 / sizeof(Stored<T>)};
};

}  // namespace jm
