// Low-bit GEMM with q8_1 activations on any GPU's int8 tiles. See ../q8_1.hpp.
//
// A sub-group unpacks a step of its panel into local memory, and multiplies its rows by it. Each
// element of the product has a scale of its own, and joint_matrix does not say where an element
// lies. So the products return through local memory too, and each lane adds up its own columns.
#pragma once

#include "kernels/common/gpu/tiling.hpp"
#include "kernels/lowbit/gpu/operands.hpp"
#include "kernels/lowbit/q8_1.hpp"

namespace jm::lowbit::q8_1 {

template <class Tiles>
struct OnGpu {
  using Arch = typename Tiles::Arch;
  static constexpr int kLanes = Arch::sub_group_size, kPanel = gpu::kPanel;

  // A lane has 32 or 64 accumulators.
  struct Config : gpu::Defaults<Tiles, int8> {
    static constexpr Shape block{std::min(32, 2 * kLanes), kPanel, kStep};
    static constexpr Shape work_group{block.m, 4 * kPanel, kStep};
  };
  static constexpr Shape tile = Config::tile, block = Config::block;
  static constexpr int kDown = block.m / tile.m, kAcross = kPanel / tile.n, kDeep = kStep / tile.k;
  static constexpr int kOwnColumns = kPanel / kLanes;
  static constexpr int kWidth = std::max(tile.k, least_stride<Arch, int8>);
  static constexpr int kSumPitch = kPanel + Arch::local_row_padding;
  using Quantise = QuantiseA<int8, block.m, kWidth>;

  // A sub-group's local memory.
  struct Local {
    std::uint32_t b[kDeep][kAcross][tile.k / 4 * tile.n];
    union {
      std::int32_t sums[tile.m][kSumPitch];
      float results[tile.m][kPanel];
    };
    float scale[kPanel], offset[kPanel];
    RowScales rows[block.m];
  };

  struct Args : GemmArgs {
    Packed packed;
    typename Quantise::Target quantised;
    gpu::Tiling<Config> tiling;

    JM_INLINE Index local_bytes() const { return tiling.down * tiling.across * sizeof(Local); }
  };
  static constexpr auto properties = gpu::properties_of<Config>();

  static KernelInfo describe() {
    return as_q8_1({.name = "lowbit_q8_1",
                    .summary = "A quantised to int8, and a product for each 32 of K",
                    .family = Arch::family,
                    .engine = Tiles::engine,
                    .tile = tile,
                    .sub_group_block = block,
                    .knobs = gpu::Tiling<Config>::knobs(),
                    .min_architecture = Arch::min_architecture});
  }

  static Plan plan(const Request& request) {
    constexpr Index kMostSubGroups = 8;  // which have all the registers of a pool
    Request limited = request;
    limited.device.max_group_size =
        std::min(request.device.max_group_size, kMostSubGroups * kLanes);
    Args args{request.gemm_args()};
    if (auto refusal = gpu::refuse_a_long_k(request)) return *refusal;
    if (auto refusal = args.tiling.choose_or_refuse(limited)) return *refusal;
    Plan plan{.blocking = args.tiling.blocking()};
    args.packed = pack_weights(plan, request, request.problem.weights, {.width = kPanel});
    args.quantised = Quantise::add_to(plan, request);
    plan.launches.push_back(launch<OnGpu>(args, args.tiling.grid(args.batch, args.local_bytes())));
    return plan;
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* memory) {
    const Tiles tiles(item, args.watch, {memory, args.local_bytes()});
    const sycl::sub_group group = item.get_sub_group();
    const unsigned lane = lane_in<Arch>(group);
    Local& local =
        in_local(reinterpret_cast<Local*>(memory)).get_raw()[group.get_group_linear_id()];
    // A sub-group outside C multiplies the first rows or columns, and its results are dropped.
    const Corner corner = args.tiling.place_of(item).corner;
    const auto& a = args.quantised;
    const Index strip = (args.a.batch_stride ? corner.matrix * a.strips : 0) +
                        (corner.row < args.m ? corner.row / block.m : 0);
    const Index panel = (args.b.batch_stride ? corner.matrix * args.packed.panels : 0) +
                        (corner.column < args.n ? corner.column / kPanel : 0);

    float acc[kDown][tile.m][kOwnColumns] = {};
    const auto for_own = [&](auto visit) JM_LAMBDA {
      Tiles::template each<tile.m * kOwnColumns>([&](auto index) JM_LAMBDA {
        visit(index / kOwnColumns, index % kOwnColumns, index % kOwnColumns * kLanes + lane);
      });
    };
#pragma nounroll
    for (int step = 0; step < a.steps; ++step) {
      // All of a step's loads go out together, so that it waits for memory only once.
      TileGrid<Tiles, typename Tiles::template A<int8, tile.m, tile.k>, kDown, kDeep> codes;
      for_tiles<Tiles, kDown, kDeep>([&](auto i, auto at) JM_LAMBDA {
        const int8* first = a.codes_at(strip, step * kStep) + (at * block.m + i * tile.m) * kWidth;
        tiles.load(codes[i][at], in_global(first), kWidth);
      });
      RowScales rows[block.m / kLanes];
      unrolled<block.m / kLanes>([&](int i) JM_LAMBDA {
        rows[i] = in_global(a.scales_at(strip, step)).get_raw()[i * kLanes + lane];
      });
      unpack_step(args.packed, panel, step, lane, local);
      unrolled<block.m / kLanes>([&](int i) JM_LAMBDA { local.rows[i * kLanes + lane] = rows[i]; });
      wait_for_lanes<Arch>(group);
      Tiles::template each<kDown>([&](auto i) JM_LAMBDA {
        multiply(tiles, codes[i], local);
        wait_for_lanes<Arch>(group);
        for_own([&](int row, int own, int column) JM_LAMBDA {
          const auto [d, s] = local.rows[i * tile.m + row];
          acc[i][row][own] += local.offset[column] * s;
          acc[i][row][own] += local.sums[row][column] * (local.scale[column] * d);
        });
        wait_for_lanes<Arch>(group);
      });
    }

    // A real loop, or every activation would be compiled once for each row of tiles.
#pragma nounroll
    for (int turn = 0; turn < kDown; ++turn) {
      Tiles::template each<kDown>([&](auto i) JM_LAMBDA {
        if (i != turn) return;
        for_own([&](int row, int own, int column)
                    JM_LAMBDA { local.results[row][column] = acc[i][row][own]; });
      });
      const Corner at{corner.matrix, corner.row + turn * tile.m, corner.column};
      finish_block<bf16, Arch, Shape{tile.m, kPanel}>(local.results[0], args, at, group);
    }
  }

 private:
  // A lane takes a column at a time.
  JM_INLINE static void unpack_step(const Packed& packed, Index panel, int step, unsigned lane,
                                    Local& local) {
    constexpr int kQuadsDeep = tile.k / 4;
#pragma nounroll
    for (unsigned column = lane; column < kPanel; column += kLanes) {
      std::uint32_t quads[kQuads] = {};
      Affine<std::uint32_t> scales{};
      Formats::with(packed.format, [&]<class F>(F) JM_LAMBDA {
        scales = unpack(gpu::StepAddress<F>(packed, panel, step, column).load(),
                        [&](int quad, std::uint32_t bytes) JM_LAMBDA { quads[quad] = bytes; });
      });
      local.scale[column] = scales.scale;
      local.offset[column] = scales.offset;
      unrolled<kQuads>([&](int quad) JM_LAMBDA {
        const unsigned k = quad % kQuadsDeep, n = column % tile.n;
        const unsigned place = Arch::has_vnni ? k * tile.n + n : n * kQuadsDeep + k;
        local.b[quad / kQuadsDeep][column / tile.n][place] = quads[quad];
      });
    }
  }

  // One step of one row of tiles, into local.sums.
  JM_INLINE static void multiply(const Tiles& tiles, auto& a, Local& local) {
    Tiles::template each<kAcross>([&](auto j) JM_LAMBDA {
      typename Tiles::template Accumulator<std::int32_t, tile.m, tile.n> sums;
      tiles.fill(sums, 0);
      Tiles::template each<kDeep>([&](auto at) JM_LAMBDA {
        typename Tiles::template B<int8, tile.k, tile.n, k_major_layout<Arch>> b;
        tiles.load(b, in_local(reinterpret_cast<const int8*>(local.b[at][j])),
                   Arch::has_vnni ? 4 * tile.n : tile.k);
        tiles.mad(sums, a[at], b);
      });
      tiles.store(sums, in_local(local.sums[0] + j * tile.n), kSumPitch);
    });
  }
};

}  // namespace jm::lowbit::q8_1
