// The words that native and emulated tiles share.
//
// A kernel takes a `Tiles` type and makes one object of it, `Tiles tiles(item, args.watch)`. Every
// lane of a sub-group calls its operations together, with the same arguments:
//
//   Tiles::A<T, m, k>   Tiles::B<T, k, n, layout>   Tiles::Sum<T, m, n>
//   fill   load   store   mad   apply   prefetch
#pragma once

#include "core/types.hpp"

namespace jm {

enum class Use { a, b, sum };
enum class Layout { row_major, column_major, vnni };
enum class CacheLevel { l1, l2 };

template <int rows, int columns, CacheLevel level>
struct PrefetchBlock {};

template <class T, sycl::access::address_space space>
using Pointer = sycl::multi_ptr<T, space, sycl::access::decorated::yes>;

// A plain cast: sycl::address_space_cast leaves a function call in PTX at every use.
template <sycl::access::address_space space, class T>
JM_INLINE Pointer<T, space> in_space(T* address) {
  return Pointer<T, space>((typename Pointer<T, space>::pointer)address);
}
template <class T>
JM_INLINE auto in_global(T* address) {
  return in_space<sycl::access::address_space::global_space>(address);
}
template <class T>
JM_INLINE auto in_local(T* address) {
  return in_space<sycl::access::address_space::local_space>(address);
}

}  // namespace jm
