// The rules of software/, for a kernel that checks an access of its own against them.
#pragma once

#include "core/watch.hpp"
#include "software/transfer.hpp"
#include "tile/vocabulary.hpp"

namespace jm {

template <class Arch>
struct EmulatedGroup : software::Lanes<Arch, Arch::sub_group_size, Arch::sub_group_size == 1> {};

// Each check gives false once any rule is broken, and reports that in the EmulatorState.
template <class Arch>
class Rules {
  using Call = software::Call<EmulatedGroup<Arch>>;

 public:
  JM_INLINE Rules(Item item, EmulatorState* watch, Span local)
      : group_{{item.get_sub_group(), watch, local, {"", 0}}} {}

  JM_INLINE bool require(bool holds, Violation otherwise) const {
    Violation& first = group_.state->violation;
    if (!holds && first == Violation::none) first = otherwise;
    return first == Violation::none;
  }

  // May a tile use `lines` runs of `length` elements, `stride` elements apart?
  template <class T, sycl::access::address_space space>
  JM_INLINE bool may_access(Pointer<T, space> first, Index lines, Index length,
                            Index stride) const {
    call().check_tile(software::address_of(first).spanning(stride, {lines, length}), space);
    return require(true, Violation::none);
  }

  // May a tile begin at `row` and `column` of the surface, or beyond it?
  template <class T>
  JM_INLINE bool may_access(Surface<T> surface, int row, int column) const {
    const auto base = software::address_of(in_global(surface.data));
    call().check_surface(base.spanning(surface.stride, {surface.height, surface.width}), row,
                         column * Index{sizeof(T)}, base.space);
    return require(true, Violation::none);
  }

  template <class T>
  JM_INLINE void check_prefetch(const T* first, Index lines, Index length, Index stride) const {
    require(Arch::has_prefetch, Violation::unsupported);
    if constexpr (Arch::has_checked_access) may_access(in_global(first), lines, length, stride);
  }

 private:
  JM_INLINE Call call() const { return {group_, group_.site, {}}; }

  EmulatedGroup<Arch> group_;
};

}  // namespace jm
