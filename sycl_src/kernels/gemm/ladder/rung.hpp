// What the rungs of the ladder share, so that each one's file holds only its technique.
//
// No rung looks at an edge: B is packed into whole blocks, A is copied into whole blocks unless it
// is made of them already, and Staging writes only what lies inside C.
#pragma once

#include <sycl/ext/intel/experimental/grf_size_properties.hpp>

#include "kernels/common/gpu/realign.hpp"
#include "kernels/gemm/ladder/matrix.hpp"
#include "kernels/pack.hpp"
#include "tile/wide_finish.hpp"

namespace jm::ladder {

struct Sizes {
  Shape group;  // the block of a work-group, and how much of K it takes at a time
  int sub_group_m, sub_group_n;
};

template <class Tiles_, class T_, Sizes sizes, class Math_ = PortableMath>
struct Config {
  using Tiles = Tiles_;
  using Arch = typename Tiles::Arch;
  using T = T_;
  using Math = Math_;
  static constexpr Shape tile = Arch::template tile<T>, block = sizes.group;
  static constexpr Shape part{sizes.sub_group_m, sizes.sub_group_n, tile.k};
  static constexpr int sub_groups = block.m / part.m * (block.n / part.n);
  static constexpr int group_size = sub_groups * Arch::sub_group_size;
  static constexpr Layout b_layout = k_major_layout<Arch>;
  static_assert(part.m % tile.m == 0 && part.n % tile.n == 0 && block.k % tile.k == 0 &&
                    block.m % part.m == 0 && block.n % part.n == 0,
                "a block is whole parts, and a part whole tiles");

  using ATile = typename Tiles::template A<T, tile.m, tile.k>;
  using BTile = typename Tiles::template B<T, tile.k, tile.n, b_layout>;
  using CTile = typename Tiles::template Accumulator<AccumulatorOf<T>, tile.m, tile.n>;
  static constexpr int down = part.m / tile.m, across = part.n / tile.n;  // tiles in a part

  // With as many sub-groups as before.
  template <Shape size>
  using WithPart =
      Config<Tiles, T,
             Sizes{{block.m / part.m * size.m, block.n / part.n * size.n, block.k}, size.m, size.n},
             Math>;
};

struct Args : GemmArgs {
  std::uint32_t down, across;  // blocks
  int steps;                   // of block.k
  int stages;
  Index b_stride;
};

// A work-group's block of C, and the calling sub-group's part of that block.
template <class Config>
struct BlockOfC {
  int matrix, top, left, part_top, part_left;
  int bottom;  // no row from here on is written

  JM_INLINE BlockOfC(const GemmArgs& args, Item item) : bottom(args.m) {
    constexpr unsigned kPartsAcross = Config::block.n / Config::part.n;
    const unsigned sub_group = item.get_sub_group().get_group_linear_id();
    part_top = sub_group / kPartsAcross * Config::part.m;
    part_left = sub_group % kPartsAcross * Config::part.n;
  }
};

// The same with its operands.
template <class Config>
struct Place : BlockOfC<Config> {
  static constexpr std::uint32_t kBandRows = 2048, kBand = kBandRows / Config::block.m;
  GlobalMatrix<typename Config::T, Layout::row_major> a;
  GlobalMatrix<typename Config::T, Config::b_layout> b;
  int steps;

  // Blocks run down a band and then across, so that those in flight share their operands in L2.
  JM_INLINE Place(const Args& args, Item item) : BlockOfC<Config>(args, item), steps(args.steps) {
    const std::uint32_t id = item.get_group(0), in_matrix = id % (args.down * args.across);
    const std::uint32_t band_top = in_matrix / (kBand * args.across) * kBand;
    const std::uint32_t in_band = in_matrix - band_top * args.across;
    const std::uint32_t height = sycl::min(kBand, args.down - band_top);
    this->matrix = id / (args.down * args.across);
    this->top = (band_top + in_band % height) * Config::block.m;
    this->left = in_band / height * Config::block.n;

    using Element = Stored<typename Config::T>;
    a = {args.a.at<Element>(this->matrix, this->top, 0), args.a.row_stride};
    b = decltype(b){args.b.at<Element>(this->matrix, 0, 0), args.b_stride}.from(0, this->left);
  }

  JM_INLINE auto a_at(int step) const { return a.from(0, Index{step} * Config::block.k); }
  JM_INLINE auto b_at(int step) const { return b.from(Index{step} * Config::block.k, 0); }
  JM_INLINE static bool has_row(int, int) { return true; }
};

template <class Config>
struct Rung {
  using Args = ladder::Args;
  using Element = Stored<typename Config::T>;
  static constexpr Shape block = Config::block;
  static constexpr auto properties = [] {
    using Arch = typename Config::Arch;
    constexpr auto lanes = syclex::sub_group_size<Arch::sub_group_size>;
    // Registers of eight lanes are so narrow that a block of tiles would spill from 128 of them.
    if constexpr (Arch::sub_group_size == 8 && Config::across > 1 && !Config::Tiles::is_emulated) {
      return syclex::properties{lanes, sycl::ext::intel::experimental::grf_size<256>};
    } else {
      return syclex::properties{syclex::work_group_size<Config::group_size>, lanes};
    }
  }();

  static KernelInfo describe_as(std::string name, std::string summary, Role role) {
    return {.name = std::move(name),
            .summary = std::move(summary),
            .family = Config::Arch::family,
            .engine = Config::Tiles::engine,
            .dtype = type_of<typename Config::T>,
            .tile = Config::tile,
            .sub_group_block = Config::part,
            .min_architecture = Config::Arch::min_architecture,
            .role = role,
            .resizing = Config::down * Config::across > 1 ? Resizing::m_and_n : Resizing::none};
  }

  template <class Kernel>
  static Plan plan_for(const Request& request, Index local_bytes, int stages = 0) {
    const Problem& problem = request.problem;
    constexpr Index kLeastK = least_stride<typename Config::Arch, typename Config::T>;
    const Index m = round_up(problem.m, block.m), n = round_up(problem.n, block.n),
                k = round_up(std::max(problem.k, kLeastK), block.k);
    if (local_bytes > request.device.local_bytes) {
      return Plan::refuse("it needs " + std::to_string(local_bytes) + " bytes of local memory");
    }
    if (std::max({m, n, k}) > 1 << 30 ||
        double(problem.batch) * (m / block.m) * (n / block.n) > 1 << 28) {
      return Plan::refuse("its rows, columns and blocks are counted in 31 bits");
    }

    Args args{request.gemm_args()};
    args.down = m / block.m;
    args.across = n / block.n;
    args.steps = k / block.k;
    args.stages = stages;
    Plan plan{.blocking = {{"wg_m", block.m}, {"wg_n", block.n}, {"wg_k", block.k}},
              .weights_bytes = problem.b_batch * k * n * Index{sizeof(Element)}};

    std::byte *weights = request.buffers.weights.data, *scratch = request.buffers.scratch.data;
    if constexpr (Config::b_layout == Layout::vnni) {
      plan.setup = {Pack<Element, Element, vnni_factor<Element>>::of(
          args.b, problem.b_batch, problem.k, problem.n, {n, k, n}, weights)};
    } else {
      plan.setup = {Realign<Element>::of(args.b.transposed(), problem.b_batch,
                                         {problem.n, problem.k}, {n, k}, weights)};
    }
    args.b = {weights, problem.b_batch > 1 ? k * n : 0};
    args.b_stride = Lines<Element, Config::b_layout>::along(k, n);

    if (problem.a_transposed || m != problem.m || k != problem.k) {
      plan.scratch_bytes = problem.a_batch * m * k * sizeof(Element);
      plan.launches = {
          Realign<Element>::of(args.a, problem.a_batch, {problem.m, problem.k}, {m, k}, scratch)};
      args.a = Realign<Element>::copy_of(args.a, {m, k}, scratch);
    }
    plan.launches.push_back(launch<Kernel>(
        args, {problem.batch * args.down * args.across, Config::group_size, local_bytes}));
    return plan;
  }
};

}  // namespace jm::ladder
