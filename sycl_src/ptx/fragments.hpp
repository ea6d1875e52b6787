// A fragment is a lane's own elements of an NVIDIA joint_matrix. WMMA does not promise which
// elements those are, so a kernel that moves them from one tile to another must first ask the device.
#pragma once

#include "tile/native.hpp"

namespace jm::ptx {

// Copies them out, in the order in which joint_matrix_apply meets them.
template <class Tile>
JM_INLINE void read_elements(const Tile& tile, void* elements) {
#ifdef __SYCL_DEVICE_ONLY__
  __builtin_memcpy(elements, &tile.matrix_impl, sizeof tile.matrix_impl);
#endif
}

template <class Tile>
JM_INLINE void write_elements(Tile& tile, const void* elements) {
#ifdef __SYCL_DEVICE_ONLY__
  __builtin_memcpy(&tile.matrix_impl, elements, sizeof tile.matrix_impl);
#endif
}

}  // namespace jm::ptx
