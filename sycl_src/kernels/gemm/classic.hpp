// The GEMM of dkhaldi/sycl_joint_matrix_kernels, the program that jmbench replaces, written anew.
//
// FROZEN, so that old figures can be continued: do not tune it. By default it has that program's
// published blocking, and always row-major A, plain VNNI B, and tanh through joint_matrix_apply. That
// program takes only whole work-groups and GELU; anything else goes through padded copies here.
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

template <class Tiles_, Shape tile = Tiles_::Arch::template tile<bf16>,
          Shape block = published_for(Tiles_::Arch::family).block>
struct Classic {
  using Tiles = Tiles_;
  using Arch = typename Tiles::Arch;
  static constexpr Published published = published_for(Arch::family);
  static constexpr int down = block.m / tile.m, across = block.n / tile.n;
  static constexpr bool large_registers = Arch::has_large_registers;
  static constexpr auto properties = gpu::properties_of<Classic>();
  template <Shape size>
  using WithSubGroupBlock = Classic<Tiles, tile, size>;

  struct Args {
    gpu::Panelled<const bf16> a, b;
    float* c;
    int m, n, k;     // whole work-groups
    int wg_m, wg_n;  // powers of two
    bool gelu;
    EmulatorState* watch;
  };

  static KernelInfo describe() {
    const std::vector<Index> sides{32, 64, 128, 256, 512};
    return {.name = tile.m == Arch::template tile<bf16>.m ? "classic" : "classic_large_tile",
            .summary = "frozen: the published program that jmbench replaces, for comparison",
            .family = Arch::family,
            .engine = Tiles::engine,
            .dtype = Type::bf16,
            .tile = tile,
            .sub_group_block = block,
            .knobs = {{"wg_m", std::max(published.side, block.m), sides},
                      {"wg_n", std::max(published.side, block.n), sides}},
            .role = Role::baseline,
            .resizing = Resizing::any};
  }

  static Plan plan(const Request& request) {
    static_assert(std::has_single_bit(unsigned(block.m)) && std::has_single_bit(unsigned(block.n)),
                  "its M and N must be powers of two");
    const Problem& problem = request.problem;
    const GemmArgs given = request.gemm_args();
    for (const auto [name, least] : {std::pair{"wg_m", block.m}, std::pair{"wg_n", block.n}}) {
      std::vector<Index> valid;
      for (Index side = least; side <= kLargestSide; side *= 2) valid.push_back(side);
      if (auto refusal = request.refuse_unless_among(name, valid)) return *refusal;
    }
    const auto side = [&](const char* name) -> int {
      const bool is_published = !request.is_fixed(name) && request.knob(name) == published.side;
      const bool is_large = std::min(given.m, given.n) >= 4096;
      return is_published && is_large ? published.side_from_4096 : request.knob(name);
    };
    const int wg_m = side("wg_m"), wg_n = side("wg_n");
    const Index m = round_up(given.m, wg_m), n = round_up(given.n, wg_n);
    const Index k = round_up(std::max<Index>(given.k, least_stride<Arch, bf16>), block.k);
    const Index groups = given.batch * (m / wg_m) * (n / wg_n);
    const Index items = wg_m / block.m * wg_n / block.n * Arch::sub_group_size;
    const Index most_items = std::min<Index>(request.device.max_group_size,
                                             large_registers ? 32 * Arch::sub_group_size : INT_MAX);
    if (items > most_items) {
      return Plan::refuse("its work-group would have " + std::to_string(items) +
                          " work-items, and the most is " + std::to_string(most_items) +
                          "; choose a smaller wg_m or wg_n, or a larger sg");
    }
    if (m > INT_MAX || groups > INT_MAX / items ||
        std::max(n, k) * 4 > SurfaceLimits::most_row_bytes) {
      return Plan::refuse("the problem is too large for its 32-bit coordinates");
    }

    Plan plan{.blocking = {{"wg_m", wg_m}, {"wg_n", wg_n}}};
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
                    wg_m,
                    wg_n,
                    gelu,
                    request.watch};
    plan.launches.push_back(launch<Classic>(args, {groups, items}));
    if (!is_final) plan.launches.push_back(Deliver<bf16>::of(rest, c, m, n));
    return plan;
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte*) {
    const Tiles tiles(item, args.watch);
    const unsigned group = item.get_group(0), own = item.get_sub_group().get_group_linear_id();
    const int m_bits = sycl::ctz(args.wg_m), n_bits = sycl::ctz(args.wg_n);
    const int sharer_bits = n_bits - std::countr_zero(unsigned(block.n));
    const unsigned groups_down = args.m >> m_bits, groups_across = args.n >> n_bits;
    const unsigned matrix = group / groups_across / groups_down;
    const Index group_top = group / groups_across % groups_down * args.wg_m;
    const int group_left = group % groups_across * args.wg_n;
    const int top = (own >> sharer_bits) * block.m,
              left = group_left + (own * block.n & (args.wg_n - 1));
    const Surface<const bf16> a{args.a.at(matrix, 0, group_top), args.k, args.wg_m, args.k};
    const Surface<const bf16> b{args.b.at(matrix, 0), 2 * args.n, args.k / 2, 2 * args.n};
    const Surface<float> c{args.c + (Index{matrix} * args.m + group_top) * args.n, args.n,
                           args.wg_m, args.n};

    const auto at = [](auto surface, Index row, Index column)
                        JM_LAMBDA { return surface.data + (row * surface.stride + column); };
    const auto load = [&](auto& part, auto from, int row, int column) JM_LAMBDA {
      if constexpr (Arch::has_checked_access) {
        tiles.load_checked(part, from, row, column);
      } else {
        tiles.load(part, in_global(at(from, row, column)), from.stride);
      }
    };
    // Each sub-group takes eight rows of 64 bytes, of A and of B. At the published blocking that
    // covers a step exactly, and at another the pieces wrap round.
    const auto prefetch = [&](int k) JM_LAMBDA {
      if constexpr (published.prefetch > 0) {
        constexpr PrefetchBlock<8, 32, CacheLevel::l1> piece;
        if (k + 32 > args.k) return;
        const int b_row = own / 16 * 8 % (block.k / 2),
                  b_column = own % 16 * 32 & (2 * args.wg_n - 1);
        tiles.prefetch(piece, at(a, own * 8 & (args.wg_m - 1), k), a.stride);
        tiles.prefetch(piece, at(b, k / 2 + b_row, 2 * group_left + b_column), b.stride);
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
  static constexpr int kLargestSide = 1024;
  template <class Tile, int count>
  using Several = typename Tiles::template Several<Tile, count>;
};

}  // namespace jm
