// The words that native and emulated tiles share.
//
// A kernel takes a `Tiles` type and makes one object of it, `Tiles tiles(item, args.watch)`. Every
// lane of a sub-group calls its operations together, with the same arguments:
//
//   fill  load  store  mad  apply  prefetch        as in joint_matrix
//   fill_checked  load_checked  store_checked      where Arch::has_checked_access
//
// They work on these types:
//
//   Tiles::A<T, m, k>  Tiles::B<T, k, n, layout>  Tiles::Accumulator<T, m, n>
//   Tiles::Several<Tile, count>                    an array of tiles, and
//   Tiles::each<count>(body)                       a loop over it
#pragma once

#include "core/vector.hpp"
#include "core/watch.hpp"

namespace jm {

enum class Use { a, b, accumulator, sum = accumulator };
enum class Layout { row_major, column_major, vnni };
enum class CacheLevel { l1, l2 };

template <int rows, int columns, CacheLevel level>
struct PrefetchBlock {};

// A matrix in global memory, for the checked operations: outside it a load gives zeros and a store
// does nothing. It is measured as it lies in memory, so a VNNI matrix has fewer and longer rows.
template <class T>
struct Surface {
  T* data;
  int stride, height, width;
};

using software::SurfaceLimits;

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

// `down` by `across` tiles, and a loop over them that calls body(i, j).
template <class Tiles, class Tile, int down, int across>
using TileGrid =
    typename Tiles::template Several<typename Tiles::template Several<Tile, across>, down>;

template <class Tiles, int down, int across, class Body>
JM_INLINE void for_tiles(Body body) {
  Tiles::template each<down>([&](auto i) JM_LAMBDA {
    Tiles::template each<across>([&](auto j) JM_LAMBDA { body(i, j); });
  });
}

// The layout of B in which a lane finds consecutive K side by side.
template <class Arch>
constexpr Layout k_major_layout = Arch::has_vnni ? Layout::vnni : Layout::column_major;

// The fewest elements that the rows of a tile in global memory may be apart.
template <class Arch, class T>
constexpr int least_stride =
    Arch::has_checked_access ? SurfaceLimits::least_row_bytes / sizeof(Stored<T>) : 1;

// A sub-group of one work-item must not be asked anything: see kOneWorkItem.
template <class Arch>
JM_INLINE unsigned lane_in(sycl::sub_group group) {
  if constexpr (Arch::sub_group_size == 1) return 0;
  return group.get_local_linear_id();
}

template <class Arch>
JM_INLINE void wait_for_lanes(sycl::sub_group group) {
  if constexpr (Arch::sub_group_size > 1) sycl::group_barrier(group);
}

// The kernel properties that give a family its sub-groups.
template <class Arch>
constexpr auto sub_groups_of = [] {
  if constexpr (Arch::sub_group_size == 1) {
    return kOneWorkItem;
  } else {
    return syclex::properties{syclex::sub_group_size<Arch::sub_group_size>};
  }
}();

}  // namespace jm
