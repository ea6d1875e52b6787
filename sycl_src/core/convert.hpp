#pragma once

#include "core/types.hpp"

namespace jm {

// A static_cast, except that bfloat16's own is a call into a device library.
template <class To, class From>
JM_INLINE To convert(From value) {
  if constexpr (std::is_same_v<From, bf16> && std::is_same_v<To, float>) {
    return sycl::bit_cast<float>(std::uint32_t{sycl::bit_cast<std::uint16_t>(value)} << 16);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace jm
