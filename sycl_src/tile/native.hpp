// The tile vocabulary on matrix hardware.
#pragma once

#include "tile/calls.hpp"

namespace jm {

// Tiles, indexed with constants. The compiler dissolves this into plain values, while an array of
// tiles stays in SPIR-V as memory, which Intel's GPU compiler must then prove that it can remove.
template <class Tile, int count>
struct Chain {
  struct None {};
  Tile first;
  [[no_unique_address]] std::conditional_t<count == 1, None, Chain<Tile, count - 1>> rest;

  template <int i>
  JM_INLINE Tile& operator[](std::integral_constant<int, i>) {
    if constexpr (i == 0) {
      return first;
    } else {
      return rest[std::integral_constant<int, i - 1>{}];
    }
  }
};

using NativeGroup = std::conditional_t<kCompilingForAmd, OnlySubGroup, sycl::sub_group>;

template <class Arch>
struct NativeTiles : TileCalls<Arch, NativeGroup, matrix::joint_matrix> {
  template <class OtherArch>
  using For = NativeTiles<OtherArch>;
  static constexpr const char* engine = "joint_matrix";
  static constexpr bool is_emulated = false;

  template <class AnyTile, int count>
  using Several = Chain<AnyTile, count>;

  template <int count, class Body>
  JM_INLINE static void each(Body body) {
    unrolled<count>(body);
  }

  JM_INLINE NativeTiles(Item item, EmulatorState*, Span /*local*/ = {})
      : NativeTiles::TileCalls(NativeGroup{item.get_sub_group()}) {}
};

}  // namespace jm
