// Fills an NVIDIA joint_matrix from shared memory with one ldmatrix.
//
// joint_matrix_load takes four generic 32-bit loads for that, and needs evenly spaced lines. Here
// each lane names 16 bytes, wherever they lie. This relies on how a tile is spread over the lanes,
// which is the same from sm_80 on but which WMMA does not promise; the check would see a change.
#pragma once

#include "ptx/fragments.hpp"
#include "ptx/memory.hpp"

namespace jm::ptx {

// Which of a tile's sixteen lines a lane names, and which of that line's two words. The lines of A
// are its rows, and those of B its columns.
struct LaneShare {
  unsigned line, word;

  JM_INLINE static LaneShare of(Use use, unsigned lane) {
    if (use == Use::a) return {lane % 16, lane / 16};
    return {lane % 8 + lane / 16 * 8, lane / 8 % 2};
  }
};

template <class Tile>
JM_INLINE void load_matrix(Tile& tile, LocalAddress own_word) {
#ifdef __SYCL_DEVICE_ONLY__
  std::uint32_t registers[4];
  JM_PTX("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(registers[0]),
         "=r"(registers[1]), "=r"(registers[2]), "=r"(registers[3]) : "r"(own_word) : "memory");
  // An fp16 tile holds its elements twice over.
  auto* bytes = reinterpret_cast<std::byte*>(&tile.matrix_impl);
  unrolled<sizeof tile.matrix_impl / sizeof registers>([&](int copy) JM_LAMBDA {
    __builtin_memcpy(bytes + copy * sizeof registers, registers, sizeof registers);
  });
#endif
}

// As load_matrix, for a B of 16-bit elements whose lines are its rows. Lanes name them as for an A.
template <class Tile>
JM_INLINE void load_transposed_matrix(Tile& tile, LocalAddress own_word) {
  std::uint32_t registers[4];
  JM_PTX(
      "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(registers[0]),
      "=r"(registers[1]), "=r"(registers[2]), "=r"(registers[3]) : "r"(own_word) : "memory");
  write_elements(tile, registers);
}

// Its name in the first release.
template <class Tile>
JM_INLINE void load_turned_matrix(Tile& tile, LocalAddress own_word) {
  load_transposed_matrix(tile, own_word);
}

}  // namespace jm::ptx
