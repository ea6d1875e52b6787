// NVIDIA tensor cores from sm_80 on, as joint_matrix reaches them: WMMA across a warp of 32 lanes.
#pragma once

#include "arch/family.hpp"

namespace jm {

struct Nvidia : Family<software::Nvidia> {
  static constexpr int min_architecture = 80;
  static constexpr bool has_register_pool = true;
  static constexpr int local_row_padding = 8;

  template <class T>
  static constexpr Shape tile{16, 16, std::is_same_v<T, tf32> ? 8 : 16};
};

}  // namespace jm
