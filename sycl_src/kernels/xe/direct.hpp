// GEMM from global memory straight to tile registers, with nothing but the standard operations.
//
// It is DG2's kernel, and the portable one for any other GPU that has a tile. The sub-groups of a
// work-group share their operands only through the cache.
#pragma once

#include "kernels/xe/padded.hpp"

namespace jm::xe {

template <class Config>
struct DirectGemm {
  using Args = PaddedArgs<Config>;
  static constexpr Shape tile = Config::tile, block = Config::block;
  static constexpr auto properties = properties_of<Config>();

  static KernelInfo describe() {
    std::vector<Knob> knobs = Tiling<Config>::knobs();
    knobs.push_back({"wg_k", block.k, {block.k}});
    return xe::describe<Config>(knobs);
  }

  static Plan plan(const Request& request) {
    Args args{request.gemm_args()};
    if (auto refusal = args.tiling.choose_or_refuse(request)) return *refusal;
    if (auto refusal = request.refuse_unless_among("wg_k", {block.k})) return *refusal;
    if (auto refusal = refuse_unless_it_fits(request, args.staging_bytes())) return *refusal;
    Plan plan = args.prepare(request, false);
    plan.blocking["wg_k"] = block.k;
    plan.launches.push_back(
        launch<DirectGemm>(args, args.tiling.grid(args.batch, args.staging_bytes())));
    return plan;
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const typename Config::Tiles tiles(item, args.watch, {local, args.staging_bytes()});
    const Corner corner = args.tiling.seat(item).corner;
    if (corner.row >= args.m || corner.column >= args.n) return;

    const auto* a = args.a_panels.at(corner.matrix, 0, corner.row);
    const auto* b = args.b_panels.at(corner.matrix, corner.column / tile.n);
    const Index b_panel = args.b_panels.panel_stride;

    Block<Config> sums;
    sums.clear(tiles);
    int blocks_left = args.k_blocks;
    do {
      sums.multiply(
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
    args.finish(tiles, sums, corner, item.get_sub_group(), local);
  }
};

}  // namespace jm::xe
