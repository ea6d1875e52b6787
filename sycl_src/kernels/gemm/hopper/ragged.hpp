// The GEMM for one wave of blocks whose rows, of A or of C, are not aligned.
//
// One wave has nothing to hide a copy of A or slow stores behind. So A is realigned in this launch.
// The consumers, idle until then, put the first stretch of K straight into the stages, and the
// producer's neighbours keep ahead of the products with a copy of the rest.
#pragma once

#include "kernels/gemm/hopper/kernel.hpp"

namespace jm::hopper {

template <class Config>
struct RaggedGemm : Gemm<Config> {
  static constexpr int kCopiers = SharedCopy::kCopiers, kConsumers = Config::consumer_warps;

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const int warp = Gemm<Config>::start(args, item, local), group = item.get_group(0);
    const SharedCopy& copy = args.shared_copy;
    const Schedule& schedule = args.schedule;
    const Position at =
        schedule.position_of(schedule.work_of<false>(group, 0).job, schedule.rank_of(group));
    const int top = at.down * Config::block.m, first = top + at.across * copy.rows_each;
    const int end =
        sycl::min(sycl::min(first + copy.rows_each, top + Config::block.m), int(args.m));

    if (warp < kConsumers) {
      grow_registers<Config::consumer_registers>();
      if (copy.counters) fill_first_stages(args, top, warp, local);
      Consumer<Config>(args, group, warp, local).run_one_block(local);
      return;
    }
    shrink_registers<Config::producer_registers>();
    if (warp > kConsumers) {
      copy_later_stretches(copy, at.down, first + warp - kConsumers - 1, end);
    } else if (elect_one()) {
      produce<Config>(args, group, local, [&](int step) JM_LAMBDA {
        if (!copy.counters) return true;
        const int stretch = step / SharedCopy::kStretchSteps;
        if (stretch > 0 && step % SharedCopy::kStretchSteps == 0) copy.wait_for(at.down, stretch);
        return stretch > 0;
      });
    }
  }

 private:
  // A consumer's own rows of the first stretch. There are registers for three quarters at once.
  JM_INLINE static void fill_first_stages(const Args& args, int top, int warp, std::byte* local) {
    static_assert(Config::stages >= SharedCopy::kStretchSteps, "the ring must hold a stretch");
    constexpr int kEach = kPieceRows / 4;
    const SharedCopy& copy = args.shared_copy;
    const int first = top + warp * kPieceRows;
    const unsigned own = lane();
    const LocalAddress word =
        ptx::local_address(local) + own / 8 * Config::stage_bytes + own % 8 * 16;
    SharedCopy::Rows<kEach, 1> quarters[4];
    const auto load = [&](int i)
                          JM_LAMBDA { quarters[i].load(copy, first + i * kEach, args.m, 0); };
    unrolled<3>(load);
    sync_warp();  // or the assembler puts loads off, and waits for memory several times
    unrolled<4>([&](int i) JM_LAMBDA {
      quarters[i].for_each(copy, first + i * kEach, [&](int row, Word value) JM_LAMBDA {
        const std::uint32_t four[] = {value[0], value[1], value[2], value[3]};
        store_word((word ^ unsigned(row - first) % 8 * 16) + (row - top) * kRowBytes, four);
      });
      if (i > 0) return;
      load(3);
      sync_warp();
    });
    order_products_after_stores();
    wait_for_warp_group(Config::consumers + warp / 4);
  }

  // Publishing waits for the stores to land, so the next stretch's loads go out before it.
  JM_INLINE static void copy_later_stretches(const SharedCopy& copy, int down, int first, int end) {
    if (copy.stretches < 2) return;
    SharedCopy::Rows<SharedCopy::kRowsAtOnce, kCopiers> rows;
    rows.load(copy, first, end, 1);
#pragma nounroll
    for (int stretch = 1; stretch < copy.stretches; ++stretch) {
      copy.store(rows, opaque(first), end, stretch);
      rows.load(copy, opaque(first), end, stretch + 1);
      copy.publish(down, stretch);
    }
  }
};

}  // namespace jm::hopper
