// The GEMM of dkhaldi/sycl_joint_matrix_kernels, the program that jmbench replaces, written anew.
//
// FROZEN, so that old figures can be continued: do not tune it. It has that program's published
// blocking, row-major A, plain VNNI B, and tanh through joint_matrix_apply. That program takes only
// whole work-groups and GELU; anything else goes through padded copies here.
#pragma once

#include <climits>

#include "arch/amx.hpp"
#include "kernels/common/gpu/deliver.hpp"
#include "kernels/common/gpu/operands.hpp"

namespace jm {

struct Published {
  Shape block;
  int side, side_from_4096;  // of a work-group's square of C; powers of two
  int prefetch;
};

constexpr Published published_for(std::string_view family) {
  if (family == "amx") return {{32, 32, 32}, 128, 256, 0};
  if (family == "dg2") return {{32, 32, 16}, 128, 128, 0};
  return {{32, 64, 32}, 256, 256, family == "pvc" ? 3 : 2};
}

template <class Tiles_>
struct Classic {
  using Tiles = Tiles_;
  using Arch = typename Tiles::Arch;
  static constexpr Published published = published_for(Arch::family);
  static constexpr Shape tile = Arch::template tile<bf16>, block = published.block;
  static constexpr int down = block.m / tile.m, across = block.n / tile.n;
  static constexpr bool large_registers = Arch::has_large_registers;
  static constexpr auto properties = gpu::properties_of<Classic>();

  struct Args {
    gpu::Panelled<const bf16> a, b;
    float* c;
    int m, n, k, side;  // whole work-groups
    bool gelu;
    EmulatorState* watch;
  };

  static KernelInfo describe() {
    return {.name = "classic",
            .summary = "frozen: the published program that jmbench replaces, for comparison",
            .family = Arch::family,
            .engine = Tiles::engine,
            .dtype = Type::bf16,
            .tile = tile,
            .sub_group_block = block,
            .role = Role::baseline};
  }

  static Plan plan(const Request& request) {
    const Problem& problem = request.problem;
    const GemmArgs given = request.gemm_args();
    const int side = std::min(given.m, given.n) >= 4096 ? published.side_from_4096 : published.side;
    const Index m = round_up(given.m, side), n = round_up(given.n, side);
    const Index k = round_up(given.k, block.k), groups = given.batch * (m / side) * (n / side);
    const Index items = side / block.m * side / block.n * Arch::sub_group_size;
    if (items > request.device.max_group_size) return Plan::refuse("its work-group is too large");
    if (m > INT_MAX || groups > INT_MAX / items ||
        std::max(n, k) * 4 > SurfaceLimits::most_row_bytes) {
      return Plan::refuse("the problem is too large for its 32-bit coordinates");
    }

    Plan plan{.blocking = {{"wg_m", side}, {"wg_n", side}}};
    gpu::Copies copies(request, plan);
    const bool a_is_whole = m == given.m && k == given.k && !problem.a_transposed;
    const bool gelu = problem.epilogue == Epilogue::gelu && !problem.bias;
    GemmArgs rest = given;
    if (gelu) rest.c.epilogue = Epilogue::none;
    const bool is_final = m == given.m && n == given.n && problem.out_type == Type::fp32 &&
                          !problem.bias && rest.c.epilogue == Epilogue::none;
    float* c =
        is_final ? static_cast<float*>(given.c.data) : copies.scratch<float>(given.batch * m * n);
    const Args args{a_is_whole ? gpu::in_place<bf16>(given.a, 0) : copies.of_a<bf16>({k, m, k}),
                    copies.of_b<bf16, 2>({n, k, n}),
                    c,
                    int(m),
                    int(n),
                    int(k),
                    side,
                    gelu,
                    request.watch};
    plan.launches.push_back(launch<Classic>(args, {groups, items}));
    if (!is_final) plan.launches.push_back(Deliver<bf16>::of(rest, c, m, n));
    return plan;
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte*) {
    const Tiles tiles(item, args.watch);
    const unsigned group = item.get_group(0), own = item.get_sub_group().get_group_linear_id();
    const int side_bits = sycl::ctz(args.side),
              sharer_bits = side_bits - std::countr_zero(unsigned(block.n));
    const unsigned groups_down = args.m >> side_bits, groups_across = args.n >> side_bits;
    const unsigned matrix = group / groups_across / groups_down;
    const Index group_top = group / groups_across % groups_down * args.side;
    const int group_left = group % groups_across * args.side;
    const int top = (own >> sharer_bits) * block.m,
              left = group_left + (own * block.n & (args.side - 1));
    const Surface<const bf16> a{args.a.at(matrix, 0, group_top), args.k, args.side, args.k};
    const Surface<const bf16> b{args.b.at(matrix, 0), 2 * args.n, args.k / 2, 2 * args.n};
    const Surface<float> c{args.c + (Index{matrix} * args.m + group_top) * args.n, args.n,
                           args.side, args.n};

    const auto at = [](auto surface, Index row, Index column)
                        JM_LAMBDA { return surface.data + (row * surface.stride + column); };
    const auto load = [&](auto& tile, auto from, int row, int column) JM_LAMBDA {
      if constexpr (Arch::has_checked_access) {
        tiles.load_checked(tile, from, row, column);
      } else {
        tiles.load(tile, in_global(at(from, row, column)), from.stride);
      }
    };
    // Each of the 32 sub-groups takes eight rows of 64 bytes, of A and of B.
    const auto prefetch = [&](int k) JM_LAMBDA {
      if constexpr (published.prefetch > 0) {
        constexpr PrefetchBlock<8, 32, CacheLevel::l1> piece;
        if (k >= args.k) return;
        tiles.prefetch(piece, at(a, own * 8, k), a.stride);
        tiles.prefetch(piece, at(b, k / 2 + own / 16 * 8, 2 * group_left + own % 16 * 32),
                       b.stride);
      }
    };

    TileGrid<Tiles, typename Tiles::template Accumulator<float, tile.m, tile.n>, down, across> acc;
    for (int step = 0; step < published.prefetch; ++step) prefetch(step * block.k);
    for_tiles<Tiles, down, across>([&](auto i, auto j) JM_LAMBDA { tiles.fill(acc[i][j], 0.f); });
    const auto multiply = [&](int first) JM_LAMBDA {
      Tiles::template each<block.k / tile.k>([&](int step) JM_LAMBDA {
        const int k = first + step * tile.k;
        Several<typename Tiles::template A<bf16, tile.m, tile.k>, down> a_tiles;
        Several<typename Tiles::template B<bf16, tile.k, tile.n, Layout::vnni>, across> b_tiles;
        Tiles::template each<down>([&](auto i)
                                       JM_LAMBDA { load(a_tiles[i], a, top + i * tile.m, k); });
        Tiles::template each<across>(
            [&](auto j) JM_LAMBDA { load(b_tiles[j], b, k / 2, 2 * (left + j * tile.n)); });
        for_tiles<Tiles, down, across>(
            [&](auto i, auto j) JM_LAMBDA { tiles.mad(acc[i][j], a_tiles[i], b_tiles[j]); });
      });
      prefetch(first + published.prefetch * block.k);
    };
    // That program's K is a constant, and on AMX the compiler then sets the last pass apart. Were
    // it not, every pass would store the accumulators for `apply`.
    constexpr int set_apart = std::is_base_of_v<Amx, Arch> ? block.k : 0;
    for (int first = 0; first < args.k - set_apart; first += block.k) multiply(first);
    if constexpr (set_apart) multiply(args.k - set_apart);
    for_tiles<Tiles, down, across>([&](auto i, auto j) JM_LAMBDA {
      if (args.gelu) {
        tiles.apply(acc[i][j], [](float& x) JM_LAMBDA {
          x *= 0.5f * (1 + sycl::tanh(0.79788456f * x * (1 + 0.044715f * x * x)));
        });
      }
      if constexpr (Arch::has_checked_access) {
        tiles.store_checked(acc[i][j], c, top + i * tile.m, left + j * tile.n);
      } else {
        tiles.store(acc[i][j], in_global(at(c, top + i * tile.m, left + j * tile.n)), c.stride);
      }
    });
  }

 private:
  template <class Tile, int count>
  using Several = typename Tiles::template Several<Tile, count>;
};

}  // namespace jm
