// Hands out parts of a plan's buffers. Before there are buffers, it only adds up their sizes.
#pragma once

#include "core/plan.hpp"

namespace jm {

template <class T>
T* take_from(Span buffer, Index& used, Index count) {
  constexpr Index kAlignment = 256;
  const Index offset = round_up(used, kAlignment);
  used = offset + count * Index{sizeof(T)};
  return reinterpret_cast<T*>(reinterpret_cast<std::uintptr_t>(buffer.data) + offset);
}

template <class T>
T* take_scratch(Plan& plan, const Request& request, Index count) {
  return take_from<T>(request.buffers.scratch, plan.scratch_bytes, count);
}

}  // namespace jm
