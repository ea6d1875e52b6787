// GEMM for DG2 through shared local memory (SLM).
//
// DG2 loads a row-major tile one row at a time, and every sub-group repeats what its neighbours
// load. Here the work-group copies each wg_k of A and B once, tile after tile, so that any tile is
// then one wide load. There are two stages: the next is filled while this one is multiplied.
#pragma once

#include "core/vector.hpp"
#include "kernels/gemm/gpu/padded.hpp"

namespace jm::gpu {

template <class Config>
struct Dg2LocalGemm {
  using T = Stored<typename Config::T>;
  static constexpr Shape tile = Config::tile, block = Config::block;
  static constexpr int kLanes = Config::Arch::sub_group_size;
  static constexpr int kTile = tile.m * tile.k;
  static_assert(tile.m == kLanes && tile.n == kLanes && block.k == tile.k,
                "its K must be that of one tile, of which each lane copies a row");

  struct Args : PaddedArgs<Config> {
    int stage_blocks;  // wg_k, in blocks of K
  };
  static constexpr auto properties = properties_of<Config>();

  template <Shape size>
  using WithSubGroupBlock = Dg2LocalGemm<Reblocked<Config, size>>;

  static KernelInfo describe() {
    std::vector<Knob> knobs = Tiling<Config>::knobs();
    knobs.push_back({"wg_k", Config::work_group.k, {block.k, 2 * block.k, 3 * block.k}});
    return gpu::describe<Config>(knobs);
  }

  static Plan plan(const Request& request) {
    Args args{{request.gemm_args()}};
    if (auto refusal = args.tiling.choose_or_refuse(request)) return *refusal;
    if (auto refusal = request.refuse_unless_multiple("wg_k", block.k, 8 * block.k))
      return *refusal;
    args.stage_blocks = request.knob("wg_k") / block.k;
    while (!request.is_fixed("wg_k") && args.stage_blocks > 1 &&
           local_bytes(args) > request.device.local_bytes) {
      --args.stage_blocks;
    }
    if (auto refusal = request.refuse_unless_it_fits(local_bytes(args))) return *refusal;
    Plan plan = args.prepare(request, true);
    plan.blocking["wg_k"] = args.stage_blocks * block.k;
    plan.launches.push_back(
        launch<Dg2LocalGemm>(args, args.tiling.grid(args.batch, local_bytes(args))));
    return plan;
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const typename Config::Tiles tiles(item, args.watch, {local, local_bytes(args)});
    const SubGroupPlace place = args.tiling.place_of(item);
    const int lane = item.get_sub_group().get_local_linear_id();
    // A sub-group outside C still owes the others its share of the copying.
    const Corner corner = args.inside(place.corner);
    const T* a = args.a_panels.at(corner.matrix, 0, corner.row + lane);
    const T* b = args.b_panels.at(corner.matrix, corner.column / tile.n) + lane * tile.k;

    // Local memory is a ring of slices. A slice is one block of K: all its tiles of A, then of B.
    T* own_a = reinterpret_cast<T*>(local) + place.i * block.m * block.k;
    T* own_b =
        reinterpret_cast<T*>(local) + (args.tiling.down * block.m + place.j * block.n) * block.k;
    const int slice = slice_elements(args), stage = args.stage_blocks;
    const auto fill_stage = [&](int first_block, int slot) JM_LAMBDA {
#pragma nounroll
      for (int k = first_block; k < sycl::min(first_block + stage, args.k_blocks); ++k, ++slot) {
        copy_share<block.m / tile.m>(
            a + k * args.a_panels.panel_stride, tile.m * args.a_panels.stride,
            own_a + slot * slice + lane * tile.k, place.j, args.tiling.across);
        copy_share<block.n / tile.n>(b + Index{k} * kTile, args.b_panels.panel_stride,
                                     own_b + slot * slice + lane * tile.k, place.i,
                                     args.tiling.down);
      }
    };

    Block<Config> acc;
    acc.clear(tiles);
    fill_stage(0, 0);
    int k = 0, slot = 0;
    do {
      if (slot == 0 || slot == stage) {
        sycl::group_barrier(item.get_group());
        fill_stage(k + stage, stage - slot);
      }
      acc.multiply(
          tiles,
          [&](auto& operand, int row, int) JM_LAMBDA {
            tiles.load(operand, in_local(own_a + slot * slice + row * tile.k), tile.k);
          },
          [&](auto& operand, int, int column) JM_LAMBDA {
            tiles.load(operand, in_local(own_b + slot * slice + column * tile.k),
                       tile.n * b_group<Config>);
          });
      slot = slot + 1 == 2 * stage ? 0 : slot + 1;
    } while (++k < args.k_blocks);
    args.finish(tiles, acc, place.corner, item.get_sub_group(), local + ring_bytes(args));
  }

 private:
  JM_INLINE static int slice_elements(const Args& args) {
    return (args.tiling.down * block.m + args.tiling.across * block.n) * block.k;
  }
  JM_INLINE static int ring_bytes(const Args& args) {
    return 2 * args.stage_blocks * slice_elements(args) * sizeof(T);
  }
  JM_INLINE static Index local_bytes(const Args& args) {
    return ring_bytes(args) + args.staging_bytes();
  }

  // `sharers` sub-groups need the same `count` tiles; this one is number `rank`.
  template <int count>
  JM_INLINE static void copy_share(const T* source, Index tile_stride, T* target, unsigned rank,
                                   unsigned sharers) {
    using Row = Vector<std::uint32_t, tile.k * sizeof(T) / 4>;
    typedef Row AlignedRow __attribute__((aligned(16), may_alias));
#pragma nounroll
    for (unsigned index = rank; index < count; index += sharers) {
      *reinterpret_cast<AlignedRow*>(in_local(target + index * kTile).get_raw()) =
          *reinterpret_cast<const AlignedRow*>(in_global(source + index * tile_stride).get_raw());
    }
  }
};

}  // namespace jm::gpu
