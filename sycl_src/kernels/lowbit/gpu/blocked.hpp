// Low-bit GEMM on any GPU's tiles. The weights stay packed, and are decoded into local memory.
//
// The sub-groups that lie above one another need the same columns. Each decodes one step of them
// into a slab, and after a barrier each multiplies its own rows by all of those slabs. So a weight
// is decoded once for wg_m rows. There are two sets of slabs, which makes one barrier enough.
#pragma once

#include "kernels/common/gpu/tiling.hpp"
#include "kernels/lowbit/gpu/slab.hpp"

namespace jm::lowbit::gpu {

template <class Tiles>
struct Blocked {
  using Arch = typename Tiles::Arch;
  static constexpr int kLanes = Arch::sub_group_size;

  // Eight lanes have half the bytes of registers.
  struct Config : SlabConfig<Tiles, kLanes == 8 ? 32 : 64> {
    static constexpr Shape work_group{256, 64, kStep};
    static constexpr int most_sub_groups = Arch::has_register_pool ? 16 : 32;
  };
  using Slab = gpu::Slab<Config>;
  static constexpr Shape tile = Config::tile, block = Config::block;
  static constexpr int kSubGroupBytes = 2 * Slab::bytes;
  static_assert(kSubGroupBytes >= finish_bytes_per_sub_group<tile>,
                "the accumulators leave through them");

  struct Args : Operands {
    Tiling<Config> tiling;

    JM_INLINE int sub_groups() const { return tiling.down * tiling.across; }
  };
  static constexpr auto properties = properties_of<Config>();

  static KernelInfo describe() {
    return describe_as<Config>("lowbit_blocked",
                               "packed weights, decoded into local memory by the work-group",
                               Tiling<Config>::knobs());
  }

  static Plan plan(Request request, Type a_type, Weights format) {
    if (auto refusal = refuse_a_long_k(request)) return *refusal;
    Device& device = request.device;
    const Index room =
        std::min<Index>(Config::most_sub_groups, device.local_bytes / kSubGroupBytes);
    device.max_group_size = std::min(device.max_group_size, room * kLanes);
    Args args{{request.gemm_args()}};
    if (auto refusal = args.tiling.choose_or_refuse(request)) return *refusal;

    Plan plan{.blocking = args.tiling.blocking()};
    args.pack_b(plan, request, format);
    args.copy_a(plan, request, a_type, Config::a_width, round_up(args.m, block.m));
    plan.launches.push_back(
        launch<Blocked>(args, args.tiling.grid(args.batch, args.sub_groups() * kSubGroupBytes)));
    return plan;
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const Tiles tiles(item, args.watch, {local, args.sub_groups() * kSubGroupBytes});
    const sycl::sub_group group = item.get_sub_group();
    const SubGroupPlace place = args.tiling.place_of(item);
    // A sub-group outside C still owes the others its slabs. Where it has no rows or columns of its
    // own it uses the first ones, and its results are dropped.
    const Corner corner{place.corner.matrix, place.corner.row < args.m ? place.corner.row : 0,
                        place.corner.column < args.n ? place.corner.column : 0};
    const bf16* a = args.a_panels.at(corner.matrix, 0, corner.row);
    const Index panel = args.panel_of(corner);
    const int down = args.tiling.down;

    Block<Config> acc;
    acc.clear(tiles);
    int step = 0, in_set = 0, set = 0;
    do {
      const int first_slab = (2 * place.j + set) * down;
      if (in_set == 0) {
        if (step + place.i < args.steps) {
          Slab(local, first_slab + place.i)
              .fill(args.packed, panel, step + place.i, lane_in<Arch>(group));
        }
        item.barrier(sycl::access::fence_space::local_space);
      }
      Slab(local, first_slab + in_set).multiply(tiles, acc, a, args.a_panels.panel_stride, step);
      if (++in_set == down) {
        in_set = 0;
        set ^= 1;
      }
    } while (++step < args.steps);

    item.barrier(sycl::access::fence_space::local_space);
    finish_tiles<bf16, tile, block.m / tile.m, block.n / tile.n>(
        tiles, acc.grid, args, place.corner, group,
        local + group.get_group_linear_id() * kSubGroupBytes, args.c.scale());
  }
};

}  // namespace jm::lowbit::gpu
