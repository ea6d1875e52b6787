// GEMM from global memory straight to tile registers, with nothing but the standard operations.
//
// It is DG2's kernel, and the portable one for any other GPU that has a tile. The sub-groups of a
// work-group share their operands only through the cache.
#pragma once

#include "kernels/gemm/gpu/padded.hpp"

namespace jm::gpu {

template <class Config>
struct PortableGemm {
  using Args = PaddedArgs<Config>;
  static constexpr Shape tile = Config::tile, block = Config::block;
  static constexpr auto properties = properties_of<Config>();

  template <Shape size>
  using WithSubGroupBlock = PortableGemm<Reblocked<Config, size>>;

  static KernelInfo describe() {
    std::vector<Knob> knobs = Tiling<Config>::knobs();
    knobs.push_back({"wg_k", block.k, {block.k}});
    return gpu::describe<Config>(knobs);
  }

  static Plan plan(const Request& request) {
    Args args{request.gemm_args()};
    if (auto refusal = args.tiling.choose_or_refuse(request)) return *refusal;
    if (auto refusal = request.refuse_unless_among("wg_k", {block.k})) return *refusal;
    if (auto refusal = request.refuse_unless_it_fits(args.staging_bytes())) return *refusal;
    Plan plan = args.prepare(request, false);
    plan.blocking["wg_k"] = block.k;
    plan.launches.push_back(
        launch<PortableGemm>(args, args.tiling.grid(args.batch, args.staging_bytes())));
    return plan;
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const typename Config::Tiles tiles(item, args.watch, {local, args.staging_bytes()});
    const Corner corner = args.tiling.place_of(item).corner;
    if (corner.row >= args.m || corner.column >= args.n) return;

    const auto* a = args.a_panels.at(corner.matrix, 0, corner.row);
    const auto* b = args.b_panels.at(corner.matrix, corner.column / tile.n);
    const Index b_panel = args.b_panels.panel_stride;

    Block<Config> acc;
    acc.clear(tiles);
    int blocks_left = args.k_blocks;
    do {
      acc.multiply(
          tiles,
          [&](auto& operand, int row, int k)
              JM_LAMBDA { tiles.load(operand, in_global(a + row * block.k + k), block.k); },
          [&](auto& operand, int k, int column) JM_LAMBDA {
            tiles.load(operand, in_global(b + column / tile.n * b_panel + k * tile.n),
                       tile.n * b_group<Config>);
          });
      a += args.a_panels.panel_stride;
      b += block.k * tile.n;
    } while (--blocks_left > 0);
    args.finish(tiles, acc, corner, item.get_sub_group(), local);
  }
};

}  // namespace jm::gpu
