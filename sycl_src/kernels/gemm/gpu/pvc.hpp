// GEMM for PVC and BMG, whose block loads and stores stop at the edge of a matrix by themselves.
//
// Operands go from memory straight to tile registers. The sub-groups of a work-group meet only in
// the L1 cache: each prefetches its share of what they will all need `prefetch` steps of wg_k
// later. Accumulators start from the bias, are activated in registers and go to C with a checked store.
// Where C has a type or a stride that such a store cannot write, they go to scratch and the lanes
// carry them over.
#pragma once

#include "kernels/common/gpu/block.hpp"
#include "kernels/common/gpu/operands.hpp"
#include "kernels/common/gpu/tiling.hpp"
#include "kernels/gemm/gpu/prefetch.hpp"

namespace jm::gpu {

template <class Config>
struct PvcGemm {
  using Tiles = typename Config::Tiles;
  using T = Stored<typename Config::T>;
  using Accumulator = AccumulatorOf<T>;
  static constexpr Shape tile = Config::tile, block = Config::block;
  static constexpr int v = b_group<Config>;
  static constexpr int kLine = SurfaceLimits::alignment / sizeof(T);
  // The GPU compiler spills such a tile if anything but fill, mad and store touches it. So it is
  // stored as it is, and the lanes add the bias and activate.
  static constexpr bool kLargeTile = tile.m > 16;
  static_assert(block.k == kLine, "its K must be 64 bytes, one cache line of each row of A");
  static_assert(block.n % 32 == 0 && std::has_single_bit(unsigned{block.m}),
                "its M must be a power of two, and its N a multiple of 32");

  // One panel is as wide as a sub-group's block. A matrix that is in place is one surface all the
  // same, because its last panel could be narrower than a surface may be.
  template <class U>
  struct Source : Panelled<U> {
    int width;
    bool is_in_place;
  };

  struct Args : GemmArgs {
    Tiling<Config> tiling;
    // Blocks of K: in wg_k, in the prefetch's lead, and in all.
    int step_blocks, blocks_ahead, whole_blocks;
    Source<const T> a_rows, b_panels;
    int b_height;
    Panelled<const Accumulator> bias_rows;
    Source<Accumulator> results;  // C itself, or the scratch
  };
  static constexpr auto properties = properties_of<Config>();

  template <Shape size>
  using WithSubGroupBlock = PvcGemm<Reblocked<Config, size>>;

  static KernelInfo describe();
  static Plan plan(const Request& request);

  JM_INLINE static void run(const Args& args, Item item, std::byte*) {
    const Tiles tiles(item, args.watch);
    const SubGroupPlace place = args.tiling.place_of(item);
    const Corner corner = place.corner;
    if (corner.row >= args.m || corner.column >= args.n) return;

    const auto a = rows_at(args.a_rows, args.m, {corner.matrix, corner.row, 0});
    const auto b = view_of(args.b_panels, {corner.matrix, 0, corner.column}, 0, args.b_height, v);
    const auto c = rows_at(args.results, args.m, corner);

    PrefetchShare<T, block.m, block.k> a_share(
        {a.first(), a.surface.stride, a.surface.height - a.row, block.k}, place.j,
        args.tiling.across);
    auto b_share = share_of_b(b, place.i, args.tiling.down);
    int unfetched = args.whole_blocks;
    const auto prefetch = [&](int blocks) JM_LAMBDA {
      const int rest = sycl::max(unfetched - blocks, 0);
#pragma nounroll
      for (; unfetched > rest; --unfetched) {
        a_share.fetch_next_block(tiles);
        b_share.fetch_next_block(tiles);
      }
    };
    prefetch(args.blocks_ahead);

    Block<Config> acc;
    if constexpr (kLargeTile) {
      acc.clear(tiles);
    } else if (args.c.bias) {
      const Surface<const Accumulator> bias{args.bias_rows.at(0, corner.column / block.n), block.n,
                                            tile.m, block.n};
      acc.for_each([&](auto& part, int, int column)
                       JM_LAMBDA { tiles.load_checked(part, bias, 0, column); });
    } else {
      acc.for_each([&](auto& part, int row, int column) JM_LAMBDA {
        tiles.fill_checked(part, Accumulator{}, c.surface, c.row + row, c.column + column);
      });
    }

    // With a test before the first pass, the compiler would keep two copies of the accumulators.
    const int depth = args.k;
    int k = 0, next_step = 0;
    do {
      if (k == next_step) {
        prefetch(args.step_blocks);
        next_step += args.step_blocks * block.k;
      }
      acc.multiply(
          tiles,
          [&](auto& tile, int row, int step)
              JM_LAMBDA { tiles.load_checked(tile, a.surface, a.row + row, k + step); },
          [&](auto& tile, int step, int column) JM_LAMBDA {
            tiles.load_checked(tile, b.surface, unsigned(k + step) / v, b.column + column * v);
          });
      k += block.k;
    } while (k < depth);

    const auto store = [&](auto& part, int row, int column) JM_LAMBDA {
      tiles.store_checked(part, c.surface, c.row + row, c.column + column);
    };
    GemmArgs rest = args;  // what is still to do, once the accumulators are stored
    if constexpr (kLargeTile) {
      acc.for_each(store);
    } else {
      acc.activate_and_store(tiles, args.c.epilogue, store);
      rest.c.bias = nullptr;
      rest.c.epilogue = Epilogue::none;
    }
    if (rest.c.bias || rest.c.epilogue != Epilogue::none || !args.results.is_in_place) {
      finish_stored(c, rest, corner, item.get_sub_group());
    }
  }

 private:
  // A surface, and where the sub-group's block begins in it.
  template <class U>
  struct View {
    Surface<U> surface;
    int row, column;

    JM_INLINE U* first() const { return surface.data + row * Index{surface.stride} + column; }
  };

  template <class U>
  JM_INLINE static View<U> view_of(const Source<U>& source, Corner corner, Index top, int height,
                                   int group = 1) {
    const Index panel = source.is_in_place ? 0 : corner.column / block.n;
    return {{source.at(corner.matrix, panel, top), int(source.stride), height, source.width},
            int(corner.row - top),
            source.is_in_place ? int(corner.column) * group : 0};
  }

  // A surface cannot be as high as M may be, so it begins near the block, on a row that is aligned.
  template <class U>
  JM_INLINE static View<U> rows_at(const Source<U>& source, Index m, Corner corner) {
    constexpr Index kBand = std::max(block.m, 32);
    const Index top = corner.row & -kBand;
    return view_of(source, corner, top, sycl::min(kBand, m - top));
  }

  JM_INLINE static auto share_of_b(View<const T> b, unsigned rank, unsigned sharers) {
    if constexpr (v > 1) {
      // A block of a panel is consecutive bytes, and takes fewer prefetches as one line a row.
      constexpr int lines = block.k * block.n / kLine;
      return PrefetchShare<T, lines, kLine>({b.first(), kLine, lines, lines * kLine}, rank,
                                            sharers);
    } else {
      const auto [data, stride, height, width] = b.surface;
      return PrefetchShare<T, block.k, block.n>(
          {b.first(), stride, b.column + block.n <= width ? block.k : 0, Index{stride} * block.k},
          rank, sharers);
    }
  }

  JM_INLINE static void finish_stored(View<Accumulator> stored, const GemmArgs& args, Corner corner,
                                      sycl::sub_group group) {
    constexpr int kRun = SurfaceLimits::stride_alignment / sizeof(Accumulator);
    const int rows = sycl::min<Index>(block.m, args.m - corner.row);
    const int columns = sycl::min<Index>(block.n, args.n - corner.column);
    sycl::group_barrier(group, sycl::memory_scope::work_group);
#pragma nounroll
    for (int column = group.get_local_linear_id() * kRun; column < columns;
         column += Config::Arch::sub_group_size * kRun) {
      const auto run_in = [&](Index row) JM_LAMBDA {
        const Accumulator* first = stored.first() + column + row * stored.surface.stride;
        return *reinterpret_cast<const Run<Accumulator, kRun>*>(in_global(first).get_raw());
      };
      Run<Accumulator, kRun> next = run_in(0);
#pragma nounroll
      for (int row = 0; row < rows; ++row) {
        const Run<Accumulator, kRun> run = next;
        if (row + 1 < rows) next = run_in(row + 1);
        finish_run<T>(run, args, {corner.matrix, corner.row + row, corner.column + column});
      }
    }
  }
};

}  // namespace jm::gpu

#include "kernels/gemm/gpu/pvc_plan.hpp"
