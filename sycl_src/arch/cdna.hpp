// AMD CDNA 2 (gfx90a): MFMA across a wavefront of 64 lanes.
#pragma once

#include "arch/family.hpp"

namespace jm {

struct Cdna : Family {
  static constexpr const char* family = "cdna";
  static constexpr int sub_group_size = 64;
  // Each lane reads its own elements.
  static constexpr int address_alignment = 1, stride_alignment = 1;

  template <class T>
  static constexpr Shape tile{16, 16, 16};

  static constexpr bool has_tile(Type type, Shape shape) {
    const auto [m, n, k] = shape;
    return (type == Type::bf16 || type == Type::fp16 || type == Type::int8) && m == n &&
           ((m == 16 && k == 16) || (m == 32 && k == 8));
  }
};

}  // namespace jm
