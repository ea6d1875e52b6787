// The tile vocabulary on software/, at the family's own sub-group size, for the SYCL CPU device.
#pragma once

#include "core/convert.hpp"
#include "software/intel.hpp"
#include "tile/calls.hpp"
#include "tile/rules.hpp"

namespace jm {

// So that the calls in calls.hpp find them by way of an EmulatedGroup.
using software::intel::joint_matrix_fill_checked;
using software::intel::joint_matrix_load_checked;
using software::intel::joint_matrix_store_checked;

// A prefetch has no tile to tell it from the compiler's, which takes any group.
template <size_t rows, size_t columns, class Arch, class T, class Hint>
JM_INLINE void joint_matrix_prefetch(EmulatedGroup<Arch> group, T* first, size_t stride,
                                     matrix::layout layout, Hint hint) {
  software::oneapi::joint_matrix_prefetch<rows, columns>(group, first, stride, layout, hint);
}

template <class Arch>
struct EmulatedTiles : TileCalls<Arch, EmulatedGroup<Arch>, software::oneapi::joint_matrix> {
  template <class OtherArch>
  using For = EmulatedTiles<OtherArch>;
  static constexpr const char* engine = "emulated";
  static constexpr bool is_emulated = true;

  template <class AnyTile, int count>
  using Several = AnyTile[count];

  // A real loop: unrolled, a kernel takes the CPU runtime five times as long to compile.
  template <int count, class Body>
  JM_INLINE static void each(Body body) {
#pragma nounroll
    for (int i = 0; i < count; ++i) body(i);
  }

  JM_INLINE EmulatedTiles(Item item, EmulatorState* watch, Span local = {})
      : EmulatedTiles::TileCalls(EmulatedGroup<Arch>{{item.get_sub_group(), watch, local}}) {}
};

}  // namespace jm
