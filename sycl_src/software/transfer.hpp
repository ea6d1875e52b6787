// Moves software tiles to and from memory, where the family's rules allow it.
#pragma once

#include "tile.hpp"

namespace jmbench::software {

template <class Call, class T>
JMBENCH_INLINE T same_value(Call& call, T value) {
  using Bits = std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>;
  call.first_lanes(sycl::bit_cast<Bits>(value), Argument::value);
  call.demand_same_arguments();
  return value;
}

template <class Call>
JMBENCH_INLINE layout accumulators_layout(Call& call, layout order) {
  call.first_lanes(int(order), Argument::layout);
  call.require(order == layout::row_major || order == layout::col_major,
               Violation::accumulator_layout);
  return order;
}

template <class Call, class T>
JMBENCH_INLINE bool check_tile(Call& call, Address<T> address, Index stride, layout order, int rows,
                               int columns) {
  call.require(order != layout::ext_intel_packed || Call::Family::has_vnni,
               Violation::packed_layout);
  const Cell last = cell_of<T>(order, rows - 1, columns - 1);
  call.check_tile(address.spanning(stride, {last.line + 1, last.place + 1}), address.space);
  return call.is_safe();
}

template <class Tile, class T>
constexpr void require_its_type() {
  static_assert(std::is_same_v<Stored<typename Tile::Element>, std::remove_const_t<T>>,
                "the pointer's type is not that of the tile's elements");
}

template <class Call, class Tile, class T>
JMBENCH_INLINE void load(Call& call, Tile& tile, Address<T> source, Index stride, layout order) {
  require_its_type<Tile, T>();
  if (!check_tile(call, source, stride, order, Tile::rows, Tile::columns)) return;
  Tile::for_own(call.lanes, [&](int slot, int row, int column) JMBENCH_LAMBDA {
    tile.own[slot] = widen(source.first[cell_of<T>(order, row, column).offset(stride)]);
  });
}

template <class Call, class Tile, class T>
JMBENCH_INLINE void store(Call& call, const Tile& tile, Address<T> target, Index stride,
                          layout order) {
  require_its_type<Tile, T>();
  if (!check_tile(call, target, stride, order, Tile::rows, Tile::columns)) return;
  Tile::for_own(call.lanes, [&](int slot, int row, int column) JMBENCH_LAMBDA {
    target.first[cell_of<T>(order, row, column).offset(stride)] = static_cast<T>(tile.own[slot]);
  });
}

// A matrix as it lies in memory, and where in it a checked call's tile begins.
struct Window {
  Cell size, origin;

  // The hardware takes 32-bit coordinates, which may be negative.
  JMBENCH_INLINE Window(std::size_t height, std::size_t width, std::size_t row, std::size_t column)
      : size{Index(height), Index(width)}, origin{int(row), int(column)} {}
};

template <class Call, class T>
JMBENCH_INLINE bool check_window(Call& call, Address<T> base, Index stride, Window window) {
  call.check_surface(base.spanning(stride, window.size), window.origin.line,
                     window.origin.place * Index{sizeof(T)}, base.space);
  return call.is_safe();
}

template <class Call, class Tile, class T>
JMBENCH_INLINE void load(Call& call, Tile& tile, Address<T> base, Index stride, layout order,
                         Window window) {
  require_its_type<Tile, T>();
  if (!check_window(call, base, stride, window)) return;
  Tile::for_own(call.lanes, [&](int slot, int row, int column) JMBENCH_LAMBDA {
    const Cell cell = cell_of<T>(order, row, column, window.origin);
    tile.own[slot] = cell.lies_in(window.size) ? widen(base.first[cell.offset(stride)]) : 0;
  });
}

template <class Call, class Tile, class T>
JMBENCH_INLINE void store(Call& call, const Tile& tile, Address<T> base, Index stride, layout order,
                          Window window) {
  require_its_type<Tile, T>();
  if (!check_window(call, base, stride, window)) return;
  Tile::for_own(call.lanes, [&](int slot, int row, int column) JMBENCH_LAMBDA {
    const Cell cell = cell_of<T>(order, row, column, window.origin);
    if (cell.lies_in(window.size)) base.first[cell.offset(stride)] = static_cast<T>(tile.own[slot]);
  });
}

}  // namespace jmbench::software
