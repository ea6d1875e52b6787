// Intel Arc A-series (DG2) and Arrow Lake H: XMX at 8 lanes, with no two-dimensional block loads.
#pragma once

#include "arch/family.hpp"

namespace jm {

struct Dg2 : Family {
  static constexpr const char* family = "dg2";
  // The device prefers 32, but its matrix instruction is 8 lanes wide.
  static constexpr int sub_group_size = 8;
  static constexpr bool has_vnni = true, has_large_registers = true;
  // What block writes, and block reads of local memory, ask for.
  static constexpr int address_alignment = 16, stride_alignment = 16;

  template <class T>
  static constexpr Shape tile{8, 8, 32 / sizeof(T)};

  static constexpr bool has_tile(Type type, Shape shape) {
    const auto [m, n, k] = shape;
    if (type == Type::int8) return m <= 8 && n == 8 && k == 32;
    if (type == Type::bf16 && m == 32) return n == 32 && k == 16;
    return (type == Type::bf16 || type == Type::fp16) && m <= 8 && n == 8 && k == 16;
  }
};

}  // namespace jm
