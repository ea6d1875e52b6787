// GEMM on PVC and BMG. The blocking is the one that Intel's engineers publish.
#pragma once

#include "arch/bmg.hpp"
#include "kernels/gemm/classic.hpp"
#include "kernels/gemm/gpu/portable.hpp"
#include "kernels/gemm/gpu/pvc.hpp"
#include "kernels/peak/gpu.hpp"

namespace jm::instances::pvc {

template <class Tiles, class T>
struct Blocked : gpu::Defaults<Tiles, T> {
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
struct SmallM : gpu::Defaults<Tiles, T> {
  static constexpr auto name = "small_m";
  static constexpr auto summary = "one row of C a sub-group, for a handful of rows";
  static constexpr Shape tile{1, 64, 16}, block{1, 64, 32}, work_group{8, 64, 32};
  static constexpr int prefetch = 8;
  static constexpr bool large_registers = false;
};

template <class Tiles, class T>
struct Portable : gpu::Defaults<Tiles, T> {
  static constexpr auto name = "portable";
  static constexpr auto summary =
      "no checked access, prefetch or large register file: any device with the tile";
  static constexpr Shape block{16, 32, 64 / sizeof(Stored<T>)}, work_group{64, 128, block.k};
  static constexpr bool large_registers = false;
  static constexpr Role role = Role::portable;
};

}  // namespace jm::instances::pvc

namespace jm::instances {

template <class Tiles, class T>
using PvcGemmOf = KernelList<gpu::PvcGemm<pvc::Blocked<Tiles, T>>,        //
                             gpu::PortableGemm<pvc::Portable<Tiles, T>>,  //
                             peak::Peak<peak::TileProbe<Tiles, T, peak::kXmxLoop>>>;

template <class Tiles>
using PvcGemm = KernelList<PvcGemmOf<Tiles, bf16>,                             //
                           PvcGemmOf<Tiles, fp16>,                             //
                           PvcGemmOf<Tiles, int8>,                             //
                           PvcGemmOf<Tiles, tf32>,                             //
                           gpu::PvcGemm<pvc::LargeTile<Tiles, bf16>>,          //
                           gpu::PvcGemm<pvc::BlockedRowMajor<Tiles, bf16>>,    //
                           gpu::PvcGemm<pvc::LargeTileRowMajor<Tiles, bf16>>,  //
                           gpu::PvcGemm<pvc::SmallM<Tiles, bf16>>,             //
                           Classic<Tiles>,                                     //
                           Classic<Tiles, Shape{32, 64, 16}>>;

}  // namespace jm::instances
