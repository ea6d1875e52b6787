// Intel AMX: eight tile registers of 16 rows by 64 bytes in each core.
#pragma once

#include "arch/family.hpp"

namespace jm {

struct Amx : Family {
  static constexpr const char* family = "amx";
  // A tile belongs to a thread, not to lanes. With one work-item in its sub-group a kernel is not
  // vectorised across lanes, and can use explicit vectors and streaming stores.
  static constexpr int sub_group_size = 1;
  static constexpr bool has_vnni = true, has_prefetch = true;
  static constexpr int address_alignment = 4, stride_alignment = 4;

  template <class T>
  static constexpr Shape tile{16, 16, 64 / sizeof(T)};

  static constexpr bool has_tile(Type type, Shape shape) {
    const int max_k = type == Type::int8 ? 64 : type == Type::bf16 || type == Type::fp16 ? 32 : 0;
    return shape.m <= 16 && shape.n <= 16 && shape.k <= max_k;
  }
};

// For a kernel written as for a GPU, which the CPU runtime vectorises across its lanes.
struct AmxInLanes : Amx {
  static constexpr int sub_group_size = 16;
};

}  // namespace jm
