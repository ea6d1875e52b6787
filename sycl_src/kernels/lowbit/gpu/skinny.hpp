// Low-bit GEMM for up to sixteen rows, where reading the weights is all that takes time.
//
// A work-group takes one panel. Its sub-groups take the steps of K in turn, so that many loads are
// in flight and no barrier holds them up, and at the end their accumulators are added in local memory.
#pragma once

#include "kernels/lowbit/gpu/slab.hpp"

namespace jm::lowbit::gpu {

// What Skinny shares with its NVIDIA variant. A sub-group takes `depth` of K at a time.
template <class Tiles, int depth>
struct SkinnyFrame {
  using Arch = typename Tiles::Arch;
  static constexpr int kLanes = Arch::sub_group_size, kRows = 16;

  struct Config : SlabConfig<Tiles, kRows> {
    static constexpr bool large_registers = kLanes == 8;
    // More would leave each of them too few registers from a pool.
    static constexpr int kMostInAPool = depth == kStep ? 24 : 16;
    static constexpr int most_sub_groups = Arch::has_register_pool ? kMostInAPool : 32;
  };
  static constexpr int kSubGroupBytes = Slab<Config>::bytes;
  static_assert(kSubGroupBytes >= kRows * kPanel * 4,
                "a sub-group's results take its slab's place");

  struct Args : Operands {
    unsigned down, across, sub_groups;

    JM_INLINE Corner corner(Item item) const {
      const unsigned group = item.get_group(0), strip = group / down;
      return {strip / across, Index{group % down} * kRows, Index{strip % across} * kPanel};
    }
  };
  static constexpr auto properties = properties_of<Config>();

  static std::vector<Knob> knobs() {
    constexpr int kMost = Config::most_sub_groups;
    return {{"sub_groups", 16, {kMost / 8, kMost / 4, kMost / 2, kMost}}};
  }

  // place_operands(args, plan) packs B and sets `a_panels`.
  template <class Kernel, class PlaceOperands>
  static Plan plan_for(const Request& request, PlaceOperands place_operands) {
    if (auto refusal = refuse_a_long_k(request)) return *refusal;
    const Index room =
        std::min<Index>({Config::most_sub_groups, request.device.max_group_size / kLanes,
                         request.device.local_bytes / kSubGroupBytes});
    Args args{{request.gemm_args()}};
    Index sub_groups = request.knob("sub_groups");
    if (!request.is_fixed("sub_groups")) {
      sub_groups = std::max<Index>(1, std::min({sub_groups, room, ceil_div(args.k, depth)}));
    } else if (auto refusal = request.refuse_unless_multiple("sub_groups", 1, room)) {
      return *refusal;
    }
    args.down = ceil_div(args.m, kRows);
    args.across = ceil_div(args.n, kPanel);
    args.sub_groups = sub_groups;

    Plan plan{.blocking = {{"sub_groups", sub_groups}}};
    place_operands(args, plan);
    plan.launches.push_back(launch<Kernel>(
        args,
        {args.batch * args.down * args.across, sub_groups * kLanes, sub_groups * kSubGroupBytes}));
    return plan;
  }

  // Adds the sub-groups' accumulators, in the same order every time. place_of(row, column) is where
  // that element lies once the tiles are stored side by side.
  template <class PlaceOf>
  JM_INLINE static void finish(const Tiles& tiles, Block<Config>& acc, const Args& args,
                               Corner corner, Item item, std::byte* local, PlaceOf place_of) {
    const auto part = [&](unsigned sub_group) JM_LAMBDA {
      return in_local(reinterpret_cast<float*>(local + sub_group * kSubGroupBytes)).get_raw();
    };
    float* own = part(item.get_sub_group().get_group_linear_id());
    acc.for_each([&](auto& tile, int row, int column) JM_LAMBDA {
      tiles.store(tile, in_local(own + row * kPanel + column), kPanel);
    });
    item.barrier(sycl::access::fence_space::local_space);

#pragma nounroll
    for (unsigned i = item.get_local_id(0); i < kRows * kPanel; i += args.sub_groups * kLanes) {
      const unsigned row = i / kPanel, column = i % kPanel;
      const Corner at{corner.matrix, corner.row + row, corner.column + column};
      if (at.row >= args.m || at.column >= args.n) continue;
      float total = 0;
#pragma unroll 4
      for (unsigned j = 0; j < args.sub_groups; ++j) total += part(j)[place_of(row, column)];
      finish_run<bf16, 1>({total}, args, at, args.c.scale());
    }
  }
};

template <class Tiles>
struct Skinny : SkinnyFrame<Tiles, kStep> {
  using Frame = SkinnyFrame<Tiles, kStep>;
  using Config = typename Frame::Config;
  using Args = typename Frame::Args;
  using Arch = typename Frame::Arch;

  static KernelInfo describe() {
    return describe_as<Config>("lowbit_skinny",
                               "a few rows: sub-groups share K, and decode their own steps",
                               Frame::knobs());
  }

  static Plan plan(const Request& request, Type a_type, Weights format) {
    return Frame::template plan_for<Skinny>(request, [&](Args& args, Plan& plan) {
      args.pack_b(plan, request, format);
      args.copy_a(plan, request, a_type, Config::a_width, round_up(args.m, Frame::kRows),
                  Arch::has_eu_fusion ? 1 : 0);
    });
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const Tiles tiles(item, args.watch, {local, args.sub_groups * Frame::kSubGroupBytes});
    const sycl::sub_group group = item.get_sub_group();
    const Corner corner = args.corner(item);
    const bf16* a = args.a_panels.at(corner.matrix, 0, corner.row);
    const Index panel = args.panel_of(corner);
    const Slab<Config> slab(local, group.get_group_linear_id());

    Block<Config> acc;
    acc.clear(tiles);
    if constexpr (Arch::has_eu_fusion) {
      // All take as many turns. One with no step left multiplies zeros, which no infinity spoils.
#pragma nounroll
      for (int first = 0; first < args.steps; first += args.sub_groups) {
        const int step = sycl::min<int>(first + group.get_group_linear_id(), args.steps);
        if (step < args.steps) {
          slab.fill(args.packed, panel, step, lane_in<Arch>(group));
        } else {
          slab.clear(lane_in<Arch>(group));
        }
        wait_for_lanes<Arch>(group);
        slab.multiply(tiles, acc, a, args.a_panels.panel_stride, step);
        wait_for_lanes<Arch>(group);
      }
    } else {
#pragma nounroll
      for (int step = group.get_group_linear_id(); step < args.steps; step += args.sub_groups) {
        slab.fill(args.packed, panel, step, lane_in<Arch>(group));
        wait_for_lanes<Arch>(group);
        slab.multiply(tiles, acc, a, args.a_panels.panel_stride, step);
        wait_for_lanes<Arch>(group);
      }
    }
    Frame::finish(tiles, acc, args, corner, item, local,
                  [](unsigned row, unsigned column) JM_LAMBDA { return row * kPanel + column; });
  }
};

}  // namespace jm::lowbit::gpu
