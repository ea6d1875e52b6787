// A joint_matrix in software: where its elements are kept, and where they lie in memory.
//
// Holder h keeps the columns h, h + holders and so on, whatever the tile's use. Only `apply` could
// show that to a program, and it hands each element to another lane first.
//
// The loops stay loops: unrolled, a kernel takes the CPU runtime five times as long to compile.
#pragma once

#include <sycl/bit_cast.hpp>
#include <sycl/ext/oneapi/experimental/annotated_ptr/annotated_ptr.hpp>
#include <sycl/half_type.hpp>
#include <sycl/multi_ptr.hpp>
#include <type_traits>

#include "rules.hpp"

namespace jmbench::software {

using bfloat16 = sycl::ext::oneapi::bfloat16;
using tf32 = sycl::ext::oneapi::experimental::matrix::precision::tf32;

// How an element lies in memory, and how a tile keeps it.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, tf32>, float, T>;
template <class T>
using Kept =
    std::conditional_t<std::is_integral_v<T>, std::conditional_t<(sizeof(T) < 4), std::int32_t, T>,
                       std::conditional_t<std::is_same_v<T, double>, double, float>>;

template <class T>
constexpr Type type_of() {
  if constexpr (std::is_integral_v<T>) {
    const Type narrowest = std::is_signed_v<T> ? Type::sint8 : Type::uint8;
    return Type(int(narrowest) + __builtin_ctz(sizeof(T)));
  } else {
    return std::is_same_v<T, bfloat16>     ? Type::bf16
           : std::is_same_v<T, sycl::half> ? Type::fp16
           : std::is_same_v<T, tf32>       ? Type::tf32
           : std::is_same_v<T, double>     ? Type::fp64
                                           : Type::fp32;
  }
}

template <class T>
JMBENCH_INLINE Kept<T> widen(T value) {
  // bfloat16's own conversion is a call into a library that the driver must link first.
  if constexpr (std::is_same_v<T, bfloat16>) {
    return sycl::bit_cast<float>(std::uint32_t{sycl::bit_cast<std::uint16_t>(value)} << 16);
  } else {
    return value;
  }
}

// Any value, as a tile of T keeps it.
template <class T, class Value>
JMBENCH_INLINE Kept<T> keep(Value value) {
  return widen(static_cast<Stored<T>>(value));
}

// The hardware multiplies a tf32 with ten bits of its mantissa.
template <class T>
JMBENCH_INLINE Kept<T> as_factor(Kept<T> value) {
  if constexpr (std::is_same_v<T, tf32>) {
    return sycl::bit_cast<float>(sycl::bit_cast<std::uint32_t>(value) & 0xffffe000u);
  } else {
    return value;
  }
}

template <class T, std::size_t rows_, std::size_t columns_, int holders>
struct Elements {
  using Element = T;
  static constexpr int rows = rows_, columns = columns_;
  static constexpr int across = (columns + holders - 1) / holders, slots = rows * across;

  Kept<T> own[slots];

  // What is read before it is written shows in the result.
  JMBENCH_INLINE Elements() {
    constexpr Kept<T> kPoison = std::is_integral_v<T> ? 0x5a : __builtin_nanf("");
#pragma nounroll
    for (int slot = 0; slot < slots; ++slot) own[slot] = kPoison;
  }

  // Calls visit(slot, row, column) for each element that this lane keeps.
  template <class Lanes, class Visit>
  JMBENCH_INLINE static void for_own(const Lanes& lanes, Visit visit) {
    const int holder = lanes.own() % holders;
#pragma nounroll
    for (int slot = 0; slot < slots; ++slot) {
      const int column = slot % across * holders + holder;
      if (columns % holders == 0 || column < columns) visit(slot, slot / across, column);
    }
  }

  // Every lane asks for the same element.
  template <class Lanes>
  JMBENCH_INLINE Kept<T> at(const Lanes& lanes, int row, int column) const {
    const Kept<T> value = own[row * across + column / holders];
    return holders == 1 ? value : lanes.broadcast(value, column % holders);
  }
};

// Calls change(row, column, elements...) once for each place in tiles of one shape. The order is
// backwards, and each step pairs the lanes anew, so that a lane meets no row or column of its own.
template <class Lanes, class Change, class First, class... More>
JMBENCH_INLINE void change_each(const Lanes& lanes, Change change, First& first, More&... more) {
  const int count = lanes.count();
#pragma nounroll
  for (int slot = First::slots - 1; slot >= 0; --slot) {
    const int turn = (5 * slot + slot / First::across + 3) % count;
    const auto partner = [&](int lane)
                             JMBENCH_LAMBDA { return turn - lane + (turn < lane ? count : 0); };
    const int giver = partner(lanes.own()), taker = partner(lanes.own() % Lanes::holders);
    const int column = slot % First::across * Lanes::holders + giver;
    const auto borrow = [&](auto& tile) JMBENCH_LAMBDA {
      using T = typename std::remove_reference_t<decltype(tile)>::Element;
      return static_cast<Stored<T>>(lanes.select(tile.own[slot], giver));
    };
    [&](auto element, auto... others) JMBENCH_LAMBDA {
      if (giver < Lanes::holders && column < First::columns) {
        change(slot / First::across, column, element, others...);
      }
      first.own[slot] = lanes.select(widen(element), taker);
      ((more.own[slot] = lanes.select(widen(others), taker)), ...);
    }(borrow(first), borrow(more)...);
  }
}

// A place in memory, which is in lines of contiguous elements. Or how many of each there are.
struct Cell {
  Index line, place;

  JMBENCH_INLINE Index offset(Index stride) const { return line * stride + place; }
  JMBENCH_INLINE bool lies_in(Cell size) const {
    return line >= 0 && line < size.line && place >= 0 && place < size.place;
  }
};

// Where an element of a tile lies, if the tile's first lies at `origin`.
template <class T>
JMBENCH_INLINE Cell cell_of(layout order, int row, int column, Cell origin = {}) {
  constexpr int kPacked = sizeof(T) < 4 ? 4 / sizeof(T) : 1;
  const Cell cell = order == layout::col_major ? Cell{column, row}
                    : order == layout::ext_intel_packed
                        ? Cell{row / kPacked, column * kPacked + row % kPacked}
                        : Cell{row, column};
  return {origin.line + cell.line, origin.place + cell.place};
}

// Either kind of pointer that the extension takes.
template <class T>
struct Address {
  T* first;
  sycl::access::address_space space;

  JMBENCH_INLINE Footprint spanning(Index stride, Cell size) const {
    constexpr Index kBytes = sizeof(T);
    return {reinterpret_cast<Index>(first), stride * kBytes, size.line, size.place * kBytes};
  }
};

template <class T, sycl::access::address_space space, sycl::access::decorated decorated>
JMBENCH_INLINE Address<T> address_of(sycl::multi_ptr<T, space, decorated> pointer) {
  static_assert(space != sycl::access::address_space::private_space,
                "a joint_matrix cannot be in private memory");
  return {pointer.get(), space};
}

template <class T, class Properties>
JMBENCH_INLINE Address<T> address_of(
    sycl::ext::oneapi::experimental::annotated_ptr<T, Properties> pointer) {
  return {pointer.get(), sycl::access::address_space::global_space};
}

}  // namespace jmbench::software
