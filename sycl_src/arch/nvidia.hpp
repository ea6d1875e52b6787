// NVIDIA tensor cores from sm_80 on, as joint_matrix reaches them: WMMA across a warp of 32 lanes.
#pragma once

#include "arch/family.hpp"

namespace jm {

struct Nvidia : Family {
  static constexpr const char* family = "nvidia";
  static constexpr int min_architecture = 80;
  static constexpr int sub_group_size = 32;
  static constexpr bool has_register_pool = true;
  static constexpr int local_row_padding = 8;
  static constexpr int address_alignment = 32, stride_alignment = 16;

  template <class T>
  static constexpr Shape tile{16, 16, std::is_same_v<T, tf32> ? 8 : 16};

  static constexpr bool has_tile(Type type, Shape shape) {
    const auto [m, n, k] = shape;
    if (type == Type::tf32) return m == 16 && n == 16 && k == 8;
    return (type == Type::bf16 || type == Type::fp16 || type == Type::int8) && k == 16 &&
           m * n == 256 && (m == 8 || m == 16 || m == 32);
  }
};

}  // namespace jm
