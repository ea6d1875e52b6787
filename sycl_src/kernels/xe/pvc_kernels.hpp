// The kernels of PVC and BMG. Their blocking is the one that Intel's engineers publish.
#pragma once

#include "arch/bmg.hpp"
#include "kernels/classic.hpp"
#include "kernels/xe/checked.hpp"
#include "kernels/xe/direct.hpp"

namespace jm::xe::pvc {

template <class Tiles, class T>
struct Blocked : Defaults<Tiles, T> {
  static constexpr auto name = "blocked";
  static constexpr auto summary = "4x4 tiles a sub-group, checked block loads, shared prefetch";
  static constexpr Shape block{32, 64, 64 / sizeof(Stored<T>)}, work_group{256, 256, block.k};
  static constexpr int prefetch = std::is_same_v<typename Tiles::Arch, Bmg> ? 2 : 3;
};

template <class Tiles, class T>
struct LargeTile : Blocked<Tiles, T> {
  static constexpr auto name = "large_tile";
  static constexpr auto summary = "the blocked kernel with one 32x64 tile a sub-group";
  static constexpr Shape tile{32, 64, 16};
};

template <class Tiles, class T>
struct BlockedRowMajor : Blocked<Tiles, T> {
  static constexpr auto name = "blocked_row_major";
  static constexpr auto summary = "the blocked kernel on B as it is; the loads make it VNNI";
  static constexpr Layout b_layout = Layout::row_major;
};

template <class Tiles, class T>
struct LargeTileRowMajor : LargeTile<Tiles, T> {
  static constexpr auto name = "large_tile_row_major";
  static constexpr auto summary = "the large tile on B as it is; the loads make it VNNI";
  static constexpr Layout b_layout = Layout::row_major;
};

// A few rows are bound by reading B, so: many small work-groups, and a long prefetch.
template <class Tiles, class T>
struct SmallM : Defaults<Tiles, T> {
  static constexpr auto name = "small_m";
  static constexpr auto summary = "one row of C a sub-group, for a handful of rows";
  static constexpr Shape tile{1, 64, 16}, block{1, 64, 32}, work_group{8, 64, 32};
  static constexpr int prefetch = 8;
  static constexpr bool large_registers = false;
};

template <class Tiles, class T>
struct Portable : Defaults<Tiles, T> {
  static constexpr auto name = "portable";
  static constexpr auto summary =
      "no checked access, prefetch or large register file: any device with the tile";
  static constexpr Shape block{16, 32, 64 / sizeof(Stored<T>)}, work_group{64, 128, block.k};
  static constexpr bool large_registers = false;
};

}  // namespace jm::xe::pvc

#define JM_PVC_KERNELS(Tiles)                                               \
  jm::xe::CheckedGemm<jm::xe::pvc::Blocked<Tiles, jm::bf16>>,               \
      jm::xe::CheckedGemm<jm::xe::pvc::Blocked<Tiles, jm::fp16>>,           \
      jm::xe::CheckedGemm<jm::xe::pvc::Blocked<Tiles, jm::int8>>,           \
      jm::xe::CheckedGemm<jm::xe::pvc::Blocked<Tiles, jm::tf32>>,           \
      jm::xe::CheckedGemm<jm::xe::pvc::LargeTile<Tiles, jm::bf16>>,         \
      jm::xe::CheckedGemm<jm::xe::pvc::BlockedRowMajor<Tiles, jm::bf16>>,   \
      jm::xe::CheckedGemm<jm::xe::pvc::LargeTileRowMajor<Tiles, jm::bf16>>, \
      jm::xe::CheckedGemm<jm::xe::pvc::SmallM<Tiles, jm::bf16>>,            \
      jm::xe::DirectGemm<jm::xe::pvc::Portable<Tiles, jm::bf16>>,           \
      jm::xe::DirectGemm<jm::xe::pvc::Portable<Tiles, jm::fp16>>,           \
      jm::xe::DirectGemm<jm::xe::pvc::Portable<Tiles, jm::int8>>,           \
      jm::xe::DirectGemm<jm::xe::pvc::Portable<Tiles, jm::tf32>>, jm::Classic<Tiles>
