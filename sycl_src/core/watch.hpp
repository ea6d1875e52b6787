// The block of device memory through which emulated tiles know the buffers and report faults.
#pragma once

#include <cstddef>

#include "core/types.hpp"

namespace jm {

struct Span {
  std::byte* data = nullptr;
  Index bytes = 0;

  JM_INLINE bool holds(const void* first, Index count) const {
    const auto offset = reinterpret_cast<Index>(first) - reinterpret_cast<Index>(data);
    return offset >= 0 && offset + count <= bytes;
  }
};

// Every buffer starts on a 256-byte boundary.
struct Buffers {
  Span a, b, bias, c;
  Span weights;  // B as the plan's set-up launches pack it
  Span scratch;  // zero before the first launch, and not cleared again
  Span v;        // attention's third operand; Q is `a` and K is `b`
  Span scales;   // two floats, A's and B's, for the formats that have a scale per tensor
};

enum class Violation : std::int32_t {
  none,
  tile_shape,
  alignment,
  stride,
  out_of_range,
  divergence,
  checked_stride,
  checked_columns,
  unsupported,
};

constexpr const char* describe(Violation violation) {
  switch (violation) {
    case Violation::none:
      return "";
    case Violation::tile_shape:
      return "it multiplied tiles of a shape or type the hardware lacks";
    case Violation::alignment:
      return "a tile's address is not aligned as the hardware needs";
    case Violation::stride:
      return "a tile's row stride is one the hardware cannot take";
    case Violation::out_of_range:
      return "a tile reaches outside its buffer";
    case Violation::divergence:
      return "the lanes of a sub-group passed different tile addresses";
    case Violation::checked_stride:
      return "a checked access breaks the rule for row strides";
    case Violation::checked_columns:
      return "a checked access breaks the rule for columns";
    case Violation::unsupported:
      return "it used a tile operation that the hardware lacks";
  }
  return "the error word was overwritten";
}

struct EmulatorState {
  Violation violation = Violation::none;  // the first one that any work-item met
  Buffers buffers;
};
using Watch = EmulatorState;  // its name in the first release

}  // namespace jm
