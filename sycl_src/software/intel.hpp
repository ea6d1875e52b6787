// sycl_ext_intel_matrix in software.
#pragma once

#include "oneapi.hpp"

namespace jmbench::software::intel {

template <class Group, class T, use use_, std::size_t rows, std::size_t columns, layout order,
          class Pointer, class = std::enable_if_t<use_ != use::accumulator>>
JMBENCH_INLINE void joint_matrix_store(
    Group group, const oneapi::joint_matrix<Group, T, use_, rows, columns, order>& tile,
    Pointer target, std::size_t stride, Site site = {}) {
  auto call = tile.call(Operation::store, group, site);
  call.require(Call<Group>::Family::has_intel_extension, Violation::unsupported);
  store(call, tile.elements, address_of(target), stride, order);
}

// Calls change(element, row, column).
template <class Group, class T, use use_, std::size_t rows, std::size_t columns, layout order,
          class Change>
JMBENCH_INLINE void joint_matrix_apply(
    Group group, oneapi::joint_matrix<Group, T, use_, rows, columns, order>& tile, Change&& change,
    Site site = {}) {
  auto call = tile.call(Operation::apply, group, site);
  call.require(Call<Group>::Family::has_intel_extension, Violation::unsupported);
  if (!call.is_safe()) return;
  const auto with_coordinates = [&](std::size_t row, std::size_t column, auto& x)
                                    JMBENCH_LAMBDA { change(x, row, column); };
  change_each(call.lanes, with_coordinates, tile.elements);
}

// In the checked calls, a matrix is `height` by `width` as it lies in memory, and the tile begins
// at its `row` and `column`. Outside it a load and a fill give zeros, and a store does nothing.

template <class Group, class T, use use_, std::size_t rows, std::size_t columns, layout order,
          class Value>
JMBENCH_INLINE void joint_matrix_fill_checked(
    Group group, oneapi::joint_matrix<Group, T, use_, rows, columns, order>& tile,
    const Value& value, std::size_t height, std::size_t width, std::size_t row, std::size_t column,
    Site site = {}) {
  auto call = tile.call(Operation::fill_checked, group, site);
  const Window window(height, width, row, column);
  call.require(Call<Group>::Family::has_checked_access, Violation::unsupported);
  call.first_lanes(int(height), Argument::height);
  call.first_lanes(int(width), Argument::width);
  call.first_lanes(int(row), Argument::row);
  call.first_lanes(int(column), Argument::column);
  const Kept<T> kept = same_value(call, keep<T>(value));
  tile.elements.for_own(call.lanes, [&](int slot, int i, int j) JMBENCH_LAMBDA {
    const Cell cell = cell_of<Stored<T>>(order, i, j, window.origin);
    tile.elements.own[slot] = cell.lies_in(window.size) ? kept : 0;
  });
}

template <class Group, class T, std::size_t rows, std::size_t columns, class Pointer>
JMBENCH_INLINE void joint_matrix_load_checked(
    Group group, oneapi::joint_matrix<Group, T, use::accumulator, rows, columns>& tile,
    Pointer base, std::size_t stride, layout order, std::size_t height, std::size_t width,
    std::size_t row, std::size_t column, Site site = {}) {
  auto call = tile.call(Operation::load_checked, group, site);
  load(call, tile.elements, address_of(base), stride, accumulators_layout(call, order),
       {height, width, row, column});
}

template <class Group, class T, use use_, std::size_t rows, std::size_t columns, layout order,
          class Pointer, class = std::enable_if_t<use_ != use::accumulator>>
JMBENCH_INLINE void joint_matrix_load_checked(
    Group group, oneapi::joint_matrix<Group, T, use_, rows, columns, order>& tile, Pointer base,
    std::size_t stride, std::size_t height, std::size_t width, std::size_t row, std::size_t column,
    Site site = {}) {
  auto call = tile.call(Operation::load_checked, group, site);
  load(call, tile.elements, address_of(base), stride, order, {height, width, row, column});
}

template <class Group, class T, std::size_t rows, std::size_t columns, class Pointer>
JMBENCH_INLINE void joint_matrix_store_checked(
    Group group, const oneapi::joint_matrix<Group, T, use::accumulator, rows, columns>& tile,
    Pointer base, std::size_t stride, layout order, std::size_t height, std::size_t width,
    std::size_t row, std::size_t column, Site site = {}) {
  auto call = tile.call(Operation::store_checked, group, site);
  store(call, tile.elements, address_of(base), stride, accumulators_layout(call, order),
        {height, width, row, column});
}

template <class Group, class T, use use_, std::size_t rows, std::size_t columns, layout order,
          class Pointer, class = std::enable_if_t<use_ != use::accumulator>>
JMBENCH_INLINE void joint_matrix_store_checked(
    Group group, const oneapi::joint_matrix<Group, T, use_, rows, columns, order>& tile,
    Pointer base, std::size_t stride, std::size_t height, std::size_t width, std::size_t row,
    std::size_t column, Site site = {}) {
  auto call = tile.call(Operation::store_checked, group, site);
  store(call, tile.elements, address_of(base), stride, order, {height, width, row, column});
}

}  // namespace jmbench::software::intel
