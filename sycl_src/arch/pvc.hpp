// Intel Data Center GPU Max (Ponte Vecchio): XMX at 16 lanes, fed by two-dimensional block loads.
#pragma once

#include "arch/family.hpp"

namespace jm {

struct Pvc : Family {
  static constexpr const char* family = "pvc";
  static constexpr int sub_group_size = 16;
  static constexpr bool has_vnni = true, has_prefetch = true, has_checked_access = true;
  static constexpr bool has_large_registers = true;
  // What block writes, and block reads of local memory, ask for.
  static constexpr int address_alignment = 16, stride_alignment = 16;

  template <class T>
  static constexpr Shape tile{8, 16, 32 / sizeof(Stored<T>)};

  static constexpr bool has_tile(Type type, Shape shape) {
    const auto [m, n, k] = shape;
    if (type == Type::int8) return m <= 8 && n == 16 && k == 32;
    if (type == Type::tf32) return m <= 8 && n == 16 && k == 8;
    if (type != Type::bf16 && type != Type::fp16) return false;
    if (n == 64) return (m == 1 || m == 32) && (k == 16 || k == 32);
    return (m <= 8 || m == 16) && n == 16 && k == 16;
  }
};

}  // namespace jm
