// What matrix hardware demands of a tile access. It gives wrong results when these are broken, and
// no error; emulation reports the first breach in the EmulatorState.
//
// A breach is only noted where it happens, and reported when the work-item ends. An atomic at every
// access would multiply the time that the CPU runtime takes to compile a kernel.
#pragma once

#include "core/watch.hpp"
#include "tile/vocabulary.hpp"

namespace jm {

template <class Arch>
class Rules {
  using Limits = SurfaceLimits;

 public:
  JM_INLINE Rules(Item item, EmulatorState* watch, Span local)
      : group_(item.get_sub_group()), watch_(watch), local_(local) {}

  JM_INLINE ~Rules() {
    if (breach_ == Violation::none) return;
    if constexpr (Arch::sub_group_size == 1) {
      watch_->violation = breach_;  // an atomic is not for such a kernel: see kOneWorkItem
    } else {
      sycl::atomic_ref<std::int32_t, sycl::memory_order::relaxed, sycl::memory_scope::device,
                       sycl::access::address_space::global_space>
          word(reinterpret_cast<std::int32_t&>(watch_->violation));
      std::int32_t none = 0;
      word.compare_exchange_strong(none, static_cast<std::int32_t>(breach_));
    }
  }

  // False once any rule is broken: the work-item's later accesses are left out too.
  JM_INLINE bool require(bool holds, Violation otherwise) const {
    breach_ = holds || breach_ != Violation::none ? breach_ : otherwise;
    return breach_ == Violation::none;
  }

  // May a tile use `lines` runs of `length` elements, `stride` elements apart?
  template <class T, sycl::access::address_space space>
  JM_INLINE bool may_access(Pointer<T, space> first, Index lines, Index length,
                            Index stride) const {
    constexpr Index size = sizeof(T);
    constexpr bool is_local = space == sycl::access::address_space::local_space;
    const auto address = reinterpret_cast<Index>(first.get_raw());
    const Index bytes = ((lines - 1) * stride + length) * size;
    require(is_uniform(address), Violation::divergence);
    require(address % Arch::address_alignment == 0, Violation::alignment);
    require(stride >= length && stride * size % Arch::stride_alignment == 0, Violation::stride);
    if constexpr (Arch::has_checked_access && !is_local) {
      // Such a device makes a surface of this too. It begins at the 64-byte line that holds the
      // address, is one stride wide, and cuts off what lies beyond.
      require(address % Limits::alignment + length * size <= stride * size &&
                  stride * size <= Limits::most_row_bytes,
              Violation::stride);
    }
    constexpr bool is_global = space == sycl::access::address_space::global_space;
    const bool is_inside = (!is_global && local_.holds(first.get_raw(), bytes)) ||
                           (!is_local && in_one_buffer(address, bytes));
    return require(is_inside, Violation::out_of_range);
  }

  // May a tile begin at `row` and `column` of the surface, or beyond it?
  template <class T>
  JM_INLINE bool may_access(Surface<T> surface, int row, int column) const {
    constexpr Index size = sizeof(T);
    const auto address = reinterpret_cast<Index>(surface.data);
    const Index stride = surface.stride * size, width = surface.width * size;
    require(Arch::has_checked_access, Violation::unsupported);
    require(is_uniform(address + row * stride + column * size), Violation::divergence);
    require(address % Limits::alignment == 0, Violation::alignment);
    require(Limits::allows_stride(stride) && stride >= width, Violation::checked_stride);
    require(width >= Limits::least_row_bytes && width % 4 == 0 && column * size % 4 == 0,
            Violation::checked_columns);
    return require(surface.height > 0 && surface.height <= Limits::most_rows &&
                       in_one_buffer(address, (surface.height - 1) * stride + width),
                   Violation::out_of_range);
  }

  // A CPU's prefetch is free to go anywhere. A GPU's is a block load without a destination.
  template <class T>
  JM_INLINE void check_prefetch(const T* first, Index lines, Index length, Index stride) const {
    require(Arch::has_prefetch, Violation::unsupported);
    if constexpr (Arch::has_checked_access) may_access(in_global(first), lines, length, stride);
  }

 private:
  JM_INLINE bool is_uniform(Index value) const {
    if constexpr (Arch::sub_group_size == 1) return true;
    return value == sycl::group_broadcast(group_, value);
  }

  JM_INLINE bool in_one_buffer(Index address, Index bytes) const {
    // Named one by one, so that a new buffer cannot be left out and still compile.
    const auto& [a, b, bias, c, weights, scratch, v, scales] = watch_->buffers;
    const auto* first = reinterpret_cast<const void*>(address);
    const auto any_holds = [&](auto... spans)
                               JM_LAMBDA { return (spans.holds(first, bytes) | ...); };
    return any_holds(a, b, bias, c, weights, scratch, v, scales);
  }

  sycl::sub_group group_;
  EmulatorState* watch_;
  Span local_;
  mutable Violation breach_ = Violation::none;
};

}  // namespace jm
