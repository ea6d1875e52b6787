// sycl_ext_oneapi_matrix in software. Each function's last parameter is not the extension's: it
// learns the caller's file and line.
#pragma once

#include <sycl/ext/oneapi/properties/properties.hpp>

#include "transfer.hpp"

namespace jmbench::software::oneapi {

template <class Group, class T, use use_, std::size_t rows, std::size_t columns,
          layout order = layout::dynamic>
struct joint_matrix {
  static_assert((use_ == use::accumulator) == (order == layout::dynamic),
                "A and B state their layout, and an accumulator does not");

  Elements<T, rows, columns, LanesOf<Group>::Type::holders> elements;

  JMBENCH_INLINE static Call<Group> call(Operation operation, Group group, Site site) {
    return {group, site, {operation, use_, {type_of<T>()}, rows, columns}};
  }
};

template <class Group, class T, use use_, std::size_t rows, std::size_t columns, layout order,
          class Value>
JMBENCH_INLINE void joint_matrix_fill(Group group,
                                      joint_matrix<Group, T, use_, rows, columns, order>& tile,
                                      const Value& value, Site site = {}) {
  auto call = tile.call(Operation::fill, group, site);
  const Kept<T> kept = same_value(call, keep<T>(value));
  tile.elements.for_own(call.lanes,
                        [&](int slot, int, int) JMBENCH_LAMBDA { tile.elements.own[slot] = kept; });
}

template <class Group, class T, std::size_t rows, std::size_t columns, class Pointer>
JMBENCH_INLINE void joint_matrix_load(Group group,
                                      joint_matrix<Group, T, use::accumulator, rows, columns>& tile,
                                      Pointer source, std::size_t stride, layout order,
                                      Site site = {}) {
  auto call = tile.call(Operation::load, group, site);
  load(call, tile.elements, address_of(source), stride, accumulators_layout(call, order));
}

template <class Group, class T, use use_, std::size_t rows, std::size_t columns, layout order,
          class Pointer, class = std::enable_if_t<use_ != use::accumulator>>
JMBENCH_INLINE void joint_matrix_load(Group group,
                                      joint_matrix<Group, T, use_, rows, columns, order>& tile,
                                      Pointer source, std::size_t stride, Site site = {}) {
  auto call = tile.call(Operation::load, group, site);
  load(call, tile.elements, address_of(source), stride, order);
}

template <class Group, class T, std::size_t rows, std::size_t columns, class Pointer>
JMBENCH_INLINE void joint_matrix_store(
    Group group, const joint_matrix<Group, T, use::accumulator, rows, columns>& tile,
    Pointer target, std::size_t stride, layout order, Site site = {}) {
  auto call = tile.call(Operation::store, group, site);
  store(call, tile.elements, address_of(target), stride, accumulators_layout(call, order));
}

template <class Group, class A, class B, class C, class D, std::size_t m, std::size_t k,
          std::size_t n, layout a_order, layout b_order>
JMBENCH_INLINE void joint_matrix_mad(Group group, joint_matrix<Group, D, use::accumulator, m, n>& d,
                                     const joint_matrix<Group, A, use::a, m, k, a_order>& a,
                                     const joint_matrix<Group, B, use::b, k, n, b_order>& b,
                                     const joint_matrix<Group, C, use::accumulator, m, n>& c,
                                     Site site = {}) {
  constexpr Types kTypes{type_of<A>(), type_of<B>(), type_of<C>(), type_of<D>()};
  constexpr bool kExists = has_combination<typename Call<Group>::Family>(kTypes, m, n, k);
  Call<Group> call(group, site, {Operation::mad, use::accumulator, kTypes, m, n, k});
  call.require(kExists, Violation::tile_shape);
  if (!call.is_safe()) return;
  constexpr int kAcross = decltype(d.elements)::across;
#pragma nounroll
  for (int slot = 0; slot < int(m) * kAcross; ++slot) {
    auto total = c.elements.own[slot];
#pragma nounroll
    for (int i = 0; i < int(k); ++i) {
      total += as_factor<A>(a.elements.at(call.lanes, slot / kAcross, i)) *
               as_factor<B>(b.elements.own[i * kAcross + slot % kAcross]);
    }
    d.elements.own[slot] = keep<D>(total);
  }
}

template <class Group, class T, use use_, std::size_t rows, std::size_t columns, layout order,
          class Change>
JMBENCH_INLINE void joint_matrix_apply(Group group,
                                       joint_matrix<Group, T, use_, rows, columns, order>& tile,
                                       Change&& change, Site site = {}) {
  auto call = tile.call(Operation::apply, group, site);
  if (!call.is_safe()) return;
  change_each(call.lanes, [&](int, int, auto& x) JMBENCH_LAMBDA { change(x); }, tile.elements);
}

template <class Group, class T, class U, use use_, std::size_t rows, std::size_t columns,
          layout order, class Change>
JMBENCH_INLINE void joint_matrix_apply(Group group,
                                       joint_matrix<Group, T, use_, rows, columns, order>& first,
                                       joint_matrix<Group, U, use_, rows, columns, order>& second,
                                       Change&& change, Site site = {}) {
  auto call = first.call(Operation::apply, group, site);
  if (!call.is_safe()) return;
  change_each(
      call.lanes, [&](int, int, auto& x, auto& y) JMBENCH_LAMBDA { change(x, y); }, first.elements,
      second.elements);
}

template <class Group, class T, class U, std::size_t rows, std::size_t columns, use source_use,
          use target_use, layout source_order, layout target_order>
JMBENCH_INLINE void joint_matrix_copy(
    Group group, joint_matrix<Group, T, source_use, rows, columns, source_order>& source,
    joint_matrix<Group, U, target_use, rows, columns, target_order>& target, Site site = {}) {
  auto call = source.call(Operation::copy, group, site);
  constexpr bool kConverts = !std::is_same_v<T, U> || source_use != target_use;
  call.require(!kConverts || Call<Group>::Family::has_intel_extension, Violation::converting_copy);
  target.elements.for_own(call.lanes, [&](int slot, int, int) JMBENCH_LAMBDA {
    target.elements.own[slot] = keep<U>(source.elements.own[slot]);
  });
}

template <std::size_t rows, std::size_t columns, class Group, class T,
          class Properties = sycl::ext::oneapi::experimental::empty_properties_t>
JMBENCH_INLINE void joint_matrix_prefetch(Group group, T* first, std::size_t stride, layout order,
                                          Properties = {}, Site site = {}) {
  using Family = typename Call<Group>::Family;
  Call<Group> call(group, site, {Operation::prefetch, use::a, {}, rows, columns});
  call.require(Family::has_prefetch, Violation::unsupported);
  // A CPU's prefetch is free to go anywhere. A GPU's is a block load without a destination.
  if constexpr (Family::has_checked_access) {
    const Address<T> address{first, sycl::access::address_space::global_space};
    check_tile(call, address, stride, order, rows, columns);
  }
}

// To the nearest, and a tie to even.
JMBENCH_INLINE float round_to_tf32(const float& value) {
  const auto bits = sycl::bit_cast<std::uint32_t>(value);
  if ((bits & 0x7fffffffu) > 0x7f800000u) return sycl::bit_cast<float>(0x7fc00000u);
  return as_factor<tf32>(sycl::bit_cast<float>(bits + 0xfffu + (bits >> 13 & 1)));
}

}  // namespace jmbench::software::oneapi
