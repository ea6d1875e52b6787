// A lane's own elements of an NVIDIA joint_matrix. WMMA does not promise which elements those are,
// so a kernel that moves them from one tile to another must first ask the device.
#pragma once

#include "tile/ldmatrix.hpp"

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

// As load_matrix, for a B of 16-bit elements whose lines are its rows. Lanes name them as for an A.
template <class Tile>
JM_INLINE void load_turned_matrix(Tile& tile, LocalAddress own_word) {
  std::uint32_t registers[4];
  JM_PTX(
      "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(registers[0]),
      "=r"(registers[1]), "=r"(registers[2]), "=r"(registers[3]) : "r"(own_word) : "memory");
  write_elements(tile, registers);
}

}  // namespace jm::ptx
