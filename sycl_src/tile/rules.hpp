// What matrix hardware demands of a tile access. It gives wrong results when these are broken, and
// no error; emulation reports the first breach in the Watch.
#pragma once

#include "core/watch.hpp"
#include "tile/vocabulary.hpp"

namespace jm {

template <class Arch>
class Rules {
 public:
  JM_INLINE Rules(Item item, Watch* watch, Span local)
      : group_(item.get_sub_group()), watch_(watch), local_(local) {}

  JM_INLINE bool require(bool holds, Violation otherwise) const {
    if (!holds) {
      sycl::atomic_ref<std::int32_t, sycl::memory_order::relaxed, sycl::memory_scope::device,
                       sycl::access::address_space::global_space>
          word(reinterpret_cast<std::int32_t&>(watch_->violation));
      std::int32_t none = 0;
      word.compare_exchange_strong(none, static_cast<std::int32_t>(otherwise));
    }
    return holds;
  }

  // May a tile use `lines` runs of `length` elements, `stride` elements apart?
  template <class T, sycl::access::address_space space>
  JM_INLINE bool may_access(Pointer<T, space> first, Index lines, Index length,
                            Index stride) const {
    constexpr Index size = sizeof(T);
    const auto address = reinterpret_cast<Index>(first.get_raw());
    const Index bytes = ((lines - 1) * stride + length) * size;
    const bool inside = space == sycl::access::address_space::local_space
                            ? local_.holds(first.get_raw(), bytes)
                            : in_one_buffer(first.get_raw(), bytes);
    return require(is_uniform(address), Violation::divergence) &&
           require(address % Arch::address_alignment == 0, Violation::alignment) &&
           require(stride >= length && stride * size % Arch::stride_alignment == 0,
                   Violation::stride) &&
           require(inside, Violation::out_of_range);
  }

 private:
  JM_INLINE bool is_uniform(Index value) const {
    if constexpr (Arch::sub_group_size == 1) return true;
    return value == sycl::group_broadcast(group_, value);
  }

  JM_INLINE bool in_one_buffer(const void* first, Index bytes) const {
    const Buffers& all = watch_->buffers;
    return all.a.holds(first, bytes) || all.b.holds(first, bytes) || all.c.holds(first, bytes) ||
           all.bias.holds(first, bytes) || all.weights.holds(first, bytes) ||
           all.scratch.holds(first, bytes);
  }

  sycl::sub_group group_;
  Watch* watch_;
  Span local_;
};

}  // namespace jm
