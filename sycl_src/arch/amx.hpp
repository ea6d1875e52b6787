// Intel AMX: eight tile registers of 16 rows by 64 bytes in each core.
#pragma once

#include "arch/family.hpp"

namespace jm {

struct Amx : Family<software::Amx> {
  // A tile belongs to a thread, not to lanes. With one work-item in its sub-group a kernel is not
  // vectorised across lanes, and can use explicit vectors and streaming stores.
  static constexpr int sub_group_size = 1;

  template <class T>
  static constexpr Shape tile{16, 16, 64 / sizeof(T)};
};

// For a kernel written as for a GPU, which the CPU runtime vectorises across its lanes.
struct AmxInLanes : Amx {
  static constexpr int sub_group_size = 16;
};

}  // namespace jm
