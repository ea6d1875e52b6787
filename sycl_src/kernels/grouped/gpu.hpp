// Grouped GEMM on any GPU's tiles, in one launch.
//
// A work-group takes up to 32 rows of one group, and one panel of its B. As in lowbit_skinny, its
// sub-groups take the steps of K in turn. A group may begin and end at any row, so A passes through
// local memory as B does.
#pragma once

#include "kernels/grouped/groups.hpp"
#include "kernels/lowbit/gpu/slab.hpp"

namespace jm::grouped {

template <class Tiles>
struct OnGpu {
  using Arch = typename Tiles::Arch;
  static constexpr int kLanes = Arch::sub_group_size, kRows = 32;
  static constexpr int kStep = lowbit::kStep, kPanel = lowbit::gpu::kPanel;

  struct Config : lowbit::gpu::SlabConfig<Tiles, kRows> {
    static constexpr int most_sub_groups = 8;
  };
  using Slab = lowbit::gpu::Slab<Config>;
  static constexpr int kPitch = kStep + Arch::local_row_padding;  // of A in local memory
  static constexpr int kSubGroupBytes = Slab::bytes + kRows * kPitch * sizeof(bf16);
  static_assert(kSubGroupBytes >= kRows * kPanel * 4, "its results take their place");

  struct Args : GemmArgs {
    Groups groups;
    Experts experts;
    unsigned slots, sub_groups;
  };
  static constexpr auto properties = gpu::properties_of<Config>();

  static KernelInfo describe() {
    return as_grouped(lowbit::gpu::describe_as<Config>(
        "grouped", "each group's rows by its own B; sub-groups share K",
        {{"sub_groups", Config::most_sub_groups, {2, 4, 8}}}));
  }

  static Plan plan(const Request& request) {
    if (auto refusal = lowbit::gpu::refuse_a_long_k(request)) return *refusal;
    if (auto refusal = request.refuse_unless_multiple("sub_groups", 1, Config::most_sub_groups)) {
      return *refusal;
    }
    Args args{request.gemm_args(), Groups::of(request, kRows)};
    args.slots = args.groups.slots(args.m);
    args.sub_groups = request.knob("sub_groups");
    if (!request.is_fixed("sub_groups")) {
      args.sub_groups = std::min<Index>(args.sub_groups, ceil_div(args.k, kStep));
    }
    Plan plan{.blocking = {{"sub_groups", args.sub_groups}}};
    args.experts = Experts::pack(plan, request, kPanel);
    plan.launches = {
        launch<OnGpu>(args, {args.slots * args.experts.packed.panels, args.sub_groups * kLanes,
                             args.sub_groups * kSubGroupBytes})};
    return plan;
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const Tiles tiles(item, args.watch, {local, args.sub_groups * kSubGroupBytes});
    const sycl::sub_group group = item.get_sub_group();
    // The strips of a group are neighbours, so that they find its panel in the cache.
    const unsigned id = item.get_group(0), across = id / args.slots;
    const Strip rows = args.groups.strip_in(id % args.slots);
    int height = rows.end - rows.top;
    // The compiler believes that only a broadcast value is the same for a whole work-group.
    if constexpr (Arch::has_eu_fusion) height = sycl::group_broadcast(item.get_group(), height);
    if (height == 0) return;

    const unsigned lane = lane_in<Arch>(group), own = group.get_group_linear_id();
    const Index panel = rows.group * args.experts.packed.panels + across;
    const int steps = args.experts.packed.steps;
    const Slab slab(local + own * kSubGroupBytes, 0);
    auto* a = reinterpret_cast<bf16*>(local + own * kSubGroupBytes + Slab::bytes);

    gpu::Block<Config> acc;
    acc.clear(tiles);
    // All take as many turns. One with no step left multiplies zeros, which no infinity spoils.
#pragma nounroll
    for (int first = 0; first < steps; first += args.sub_groups) {
      const int step = first + own;
      if (step >= steps) {
        slab.clear(lane);
      } else if (args.experts.pairs) {
        slab.copy(args.experts.template pairs_at<kPanel>(panel, step), lane);
      } else {
        slab.fill(args.experts.packed, panel, step, lane);
      }
      copy_a(args, rows, step, lane, a);
      wait_for_lanes<Arch>(group);
      acc.multiply(
          tiles,
          [&](auto& tile, int row, int k)
              JM_LAMBDA { tiles.load(tile, in_local(a + row * kPitch + k), kPitch); },
          [&](auto& tile, int k, int column) JM_LAMBDA { slab.load(tiles, tile, k, column); });
      wait_for_lanes<Arch>(group);
    }

    // The sub-groups' accumulators are added in the same order every time.
    const auto part = [&](unsigned sub_group) JM_LAMBDA {
      return in_local(reinterpret_cast<float*>(local + sub_group * kSubGroupBytes)).get_raw();
    };
    acc.for_each([&](auto& tile, int row, int column) JM_LAMBDA {
      tiles.store(tile, in_local(part(own) + row * kPanel + column), kPanel);
    });
    item.barrier(sycl::access::fence_space::local_space);
#pragma nounroll
    for (int i = item.get_local_id(0); i < height * kPanel; i += args.sub_groups * kLanes) {
      const Corner at{0, rows.top + i / kPanel, Index{across} * kPanel + i % kPanel};
      if (at.column >= args.n) continue;
      float total = 0;
      for (unsigned j = 0; j < args.sub_groups; ++j) total += part(j)[i];
      finish_run<bf16, 1>({total}, args, at, args.c.scale());
    }
  }

 private:
  // Rows beyond the strip feed only rows of C that are never stored, and are left as they are.
  JM_INLINE static void copy_a(const Args& args, Strip rows, int step, unsigned lane,
                               bf16* target) {
    constexpr int kEach = per_word<bf16>, kWords = kStep / kEach;
    const bool is_whole = args.a.column_stride == 1 && args.k % kEach == 0;
#pragma nounroll
    for (int i = lane; i < (rows.end - rows.top) * kWords; i += kLanes) {
      const Index row = rows.top + i / kWords, k = Index{step} * kStep + i % kWords * kEach;
      const Word word = is_whole && k < args.k
                            ? *reinterpret_cast<const Word*>(
                                  in_global(args.a.template at<bf16>(0, row, k)).get_raw())
                            : gather_word<bf16>(args.a, 0, row, k, args.m, args.k);
      *reinterpret_cast<Word*>(
          in_local(target + i / kWords * kPitch + i % kWords * kEach).get_raw()) = word;
    }
  }
};

}  // namespace jm::grouped
