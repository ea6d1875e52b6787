// The block of memory through which software tiles know the buffers, and report a broken rule.
#pragma once

#include <cstddef>
#include <sycl/multi_ptr.hpp>

#include "families.hpp"

namespace jmbench::software {

using sycl::ext::oneapi::experimental::matrix::layout;
using sycl::ext::oneapi::experimental::matrix::use;

struct Span {
  std::byte* data = nullptr;
  Index bytes = 0;

  [[gnu::always_inline]] bool holds(const void* first, Index count) const {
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
  Span ends;     // of a grouped GEMM: an int32 for each group, the row before which it ends
};

// message.hpp says what each means. New ones go last.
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
  sub_group_size,
  absent_lanes,
  packed_layout,
  accumulator_layout,
  converting_copy,
  overlapping_rows,
  short_stride,
  long_stride,
  cut_off,
  checked_width,
  checked_height,
  checked_local,
};

enum class Operation : std::uint8_t {
  fill,
  load,
  store,
  mad,
  apply,
  copy,
  prefetch,
  fill_checked,
  load_checked,
  store_checked,
};

// Of those that every lane must pass alike.
enum class Argument { none, address, stride, layout, value, height, width, row, column };

// What a call works on. For `mad` that is four types and MxNxK, and else one type and a 2D shape.
struct Subject {
  Operation operation;
  use tile;
  Types types;
  int rows, columns, depth;
};

// As a default argument, this is the caller's.
struct Site {
  const char* file;
  int line;

  constexpr Site(const char* file = __builtin_FILE(), int line = __builtin_LINE())
      : file(file), line(line) {}
};

struct EmulatorState {
  Violation violation = Violation::none;  // the first one that any work-item met
  Buffers buffers;
  Subject subject;
  Index value, limit;
  int line;
  char file[256];  // a copy, since a kernel's own strings may be unloaded before this is read
};

// No argument of a plain program's kernel leads to a state. But it runs on the CPU, in the program's
// own process, so one can lie at a fixed address, far from where Linux and sanitizers map memory.
constexpr std::uintptr_t kStateAddress = 0x2a6d'0000'0000;

[[gnu::always_inline]] inline EmulatorState* programs_state() {
  return sycl::multi_ptr<EmulatorState, sycl::access::address_space::global_space,
                         sycl::access::decorated::yes>::pointer(kStateAddress);
}

}  // namespace jmbench::software
