// AMD CDNA 2 (gfx90a): MFMA across a wavefront of 64 lanes.
#pragma once

#include "arch/family.hpp"

namespace jm {

struct Cdna : Family<software::Cdna> {
  template <class T>
  static constexpr Shape tile{16, 16, 16};
};

}  // namespace jm
