// TMA, Hopper's Tensor Memory Accelerator: one thread asks for a whole copy into shared memory, and
// its bytes are counted on a barrier as they land.
#pragma once

#include "ptx/synchronise.hpp"

namespace jm::ptx {

JM_INLINE void prefetch_tensor_map(const void* map) {
  JM_PTX("prefetch.tensormap [%0];" ::"l"(map) : "memory");
}

// Copies the map's box that starts there. What lies outside the tensor arrives as zeros.
JM_INLINE void tma_load_box(LocalAddress target, const void* map, int column, int row, int matrix,
                            Barrier landed) {
  JM_PTX(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(target),
      "l"(map), "r"(column), "r"(row), "r"(matrix), "r"(landed.address) : "memory");
}

JM_INLINE void tma_load_bytes(LocalAddress target, const void* source, int bytes, Barrier landed) {
  JM_PTX(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(target),
      "l"(source), "r"(bytes), "r"(landed.address) : "memory");
}

// One read of L2 that lands in both work-groups of a pair, and counts on the barrier of each.
JM_INLINE void tma_multicast_bytes(LocalAddress target, const void* source, int bytes,
                                   Barrier landed) {
  JM_PTX(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
      " [%0], [%1], %2, [%3], %4;" ::"r"(target),
      "l"(source), "r"(bytes), "r"(landed.address), "h"(std::uint16_t{0b11}) : "memory");
}

}  // namespace jm::ptx
