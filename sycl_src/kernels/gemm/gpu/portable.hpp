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
  static constexpr bool kReadsAInPlace = requires { requires Config::reads_a_in_place; };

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
    Plan plan = args.prepare(request, kReadsAInPlace);
    plan.blocking["wg_k"] = block.k;
    plan.launches.push_back(
        launch<PortableGemm>(args, args.tiling.grid(args.batch, args.staging_bytes())));
    return plan;
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const typename Config::Tiles tiles(item, args.watch, {local, args.staging_bytes()});
    const Corner corner = args.tiling.place_of(item).corner;
    Corner source = corner;
    if constexpr (Config::Arch::has_eu_fusion) {
      source = args.inside(corner);
    } else if (corner.row >= args.m || corner.column >= args.n) {
      return;
    }

    const auto* a = args.a_panels.at(source.matrix, 0, source.row);
    const auto* b = args.b_panels.at(source.matrix, source.column / tile.n);
    const Index b_panel = args.b_panels.panel_stride;

    Block<Config> acc;
    acc.clear(tiles);
    const auto multiply = [&](Index a_stride) JM_LAMBDA {
      int blocks_left = args.k_blocks;
      do {
        acc.multiply(
            tiles,
            [&](auto& operand, int row, int k)
                JM_LAMBDA { tiles.load(operand, in_global(a + row * a_stride + k), a_stride); },
            [&](auto& operand, int k, int column) JM_LAMBDA {
              tiles.load(operand, in_global(b + column / tile.n * b_panel + k * tile.n),
                         tile.n * b_group<Config>);
            });
        a += args.a_panels.panel_stride;
        b += block.k * tile.n;
      } while (--blocks_left > 0);
    };
    // Only a stride that the compiler knows lets it load a copy's tile in one piece.
    if (kReadsAInPlace && args.a_panels.stride != block.k) {
      multiply(args.a_panels.stride);
    } else {
      multiply(block.k);
    }
    args.finish(tiles, acc, corner, item.get_sub_group(), local);
  }
};

}  // namespace jm::gpu
