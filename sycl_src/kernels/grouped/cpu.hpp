// Grouped GEMM on a CPU, around either of GEMM's micro-kernels.
//
// A task is up to `wg_m` rows of one group by `wg_n` columns. Groups are short, so the time goes
// into reading B. A micro-kernel for bf16 reads such weights where they lie; all others pass through
// local memory.
#pragma once

#include "kernels/common/cpu/pack_a.hpp"
#include "kernels/grouped/groups.hpp"
#include "kernels/lowbit/cpu/blocked.hpp"

namespace jm::grouped {

template <class Micro>
struct OnCpu {
  using PackedA = typename Micro::PackedA;
  using PackedB = typename Micro::PackedB;
  static constexpr Shape step{Micro::step.m, Micro::step.n, lowbit::kStep};
  static constexpr Index kPieceA = step.m * step.k, kPieceB = step.k * step.n;
  static constexpr Index kPieceC = step.m * step.n;

  struct Args : GemmArgs {
    Groups groups;
    Experts experts;
    Shape block;
    cpu::WorkQueues queues;

    JM_INLINE Index local_bytes() const {
      return cpu::kLineBytes + Index{block.m} * block.n * sizeof(float) +
             Index{block.k} * (block.m * sizeof(PackedA) + step.n * sizeof(PackedB));
    }
  };
  static constexpr auto properties = kOneWorkItem;

  static KernelInfo describe() {
    KernelInfo info = as_grouped(Micro::describe());
    info.name = "grouped_" + info.family;
    info.summary =
        "each group's rows by its own B, on the inner block of " + Micro::describe().name;
    info.sub_group_block = Micro::step;
    // A panel of floats must stay in L1. Tiles stream theirs, and want long runs.
    info.knobs = {{"wg_m", 96, {96, 192}},
                  {"wg_n", 256, {64, 128, 256, 512}},
                  {"wg_k", Micro::is_matrix_unit ? 512 : 64, {64, 128, 256, 512}}};
    return info;
  }

  static Plan plan(const Request& request) {
    for (const auto& [knob, unit] :
         {std::pair{"wg_m", step.m}, {"wg_n", step.n}, {"wg_k", step.k}}) {
      if (auto refusal = request.refuse_unless_multiple(knob, unit, 1 << 16)) return *refusal;
    }
    Args args{request.gemm_args()};
    Shape& block = args.block;
    block = {int(request.knob("wg_m")), int(request.knob("wg_n")), int(request.knob("wg_k"))};
    for (const auto& [knob, extent] :
         {std::pair{"wg_n", &Shape::n}, {"wg_k", &Shape::k}, {"wg_m", &Shape::m}}) {
      while (!request.is_fixed(knob) && block.*extent > step.*extent &&
             args.local_bytes() > request.device.local_bytes) {
        block.*extent -= step.*extent;
      }
    }
    if (auto refusal = request.refuse_unless_it_fits(args.local_bytes())) return *refusal;

    Plan plan{.blocking = {{"wg_m", block.m}, {"wg_n", block.n}, {"wg_k", block.k}}};
    args.groups = Groups::of(request, block.m);
    args.experts = Experts::pack(plan, request, step.n);
    args.queues =
        cpu::WorkQueues(plan, request, args.groups.slots(args.m) * ceil_div(args.n, block.n));
    plan.launches = {launch<OnCpu>(args, args.queues.grid(args.local_bytes()))};
    return plan;
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const Micro micro(item, args.watch, {local, args.local_bytes()});
    const Index across = ceil_div(args.n, args.block.n);
    args.queues.work(item, [&](Index task, Index /*next*/) JM_LAMBDA {
      const Strip rows = args.groups.strip_in(task / across);
      if (rows.top == rows.end) return;
      compute(args, micro, cpu::on_a_cache_line(local), rows, task % across * args.block.n);
    });
  }

 private:
  JM_INLINE static void compute(const Args& args, const Micro& micro, std::byte* local, Strip rows,
                                Index left) {
    constexpr Index kMicroSteps = step.k / Micro::step.k, kStepsAhead = 8;
    const lowbit::Packed& packed = args.experts.packed;
    const Index strips = ceil_div(rows.end - rows.top, step.m), block_steps = args.block.k / step.k;
    const Index panels = ceil_div(sycl::min<Index>(args.block.n, args.n - left), step.n);
    const GemmArgs own{.a = args.a, .m = rows.end, .k = args.k};

    auto* decoded = reinterpret_cast<PackedB*>(local);
    auto* all_acc = reinterpret_cast<float*>(decoded + block_steps * kPieceB);
    auto* a = reinterpret_cast<PackedA*>(all_acc + args.block.m * args.block.n);
    for (Index first = 0; first < packed.steps; first += block_steps) {
      const Index steps = sycl::min(block_steps, packed.steps - first);
      const Index micro_steps =
          sycl::min(steps * kMicroSteps, ceil_div(args.k - first * step.k, Micro::step.k));
      for (Index strip = 0; strip < strips; ++strip) {
        cpu::pack_strip<Micro>(own, 0, rows.top + strip * step.m, first * step.k, micro_steps,
                               a + strip * steps * kPieceA);
      }
      for (Index panel = 0; panel < panels; ++panel) {
        const Index column = left + panel * step.n;
        const PackedB* b = panel_of(args.experts, rows.group * packed.panels + column / step.n,
                                    first, steps, decoded);
        for (Index strip = 0; strip < strips; ++strip) {
          float* acc = all_acc + (panel * strips + strip) * kPieceC;
          const cpu::Upcoming ahead{reinterpret_cast<const std::byte*>(b + kStepsAhead * kPieceB),
                                    kPieceB * sizeof(PackedB) / cpu::kLineBytes};
          micro.multiply({.a = cpu::packed_strip<Micro::step>(a + strip * steps * kPieceA),
                          .b = b,
                          .steps = micro_steps,
                          .initial = first == 0 ? nullptr : acc,
                          .result = acc,
                          .result_stride = step.n,
                          .next_b = b != decoded && strip == 0 ? ahead : cpu::Upcoming{}});
          if (first + steps < packed.steps) continue;
          const Index row = rows.top + strip * step.m;
          const cpu::Window window{0, row, column, int(sycl::min<Index>(step.m, rows.end - row)),
                                   int(sycl::min<Index>(step.n, args.n - column))};
          cpu::finish<bf16, step>(acc, args, window, /*stream=*/false, args.c.scale());
        }
      }
    }
  }

  // Those steps of a panel as the micro-kernel's B, in `decoded` if they do not lie so already.
  JM_INLINE static const PackedB* panel_of(const Experts& experts, Index panel, Index first_step,
                                           Index steps, PackedB* decoded) {
    if (!experts.pairs) {
      lowbit::decode_panel<step.n>(experts.packed, panel, first_step, steps, decoded);
      return decoded;
    }
    const std::uint32_t* pairs = experts.pairs_at<step.n>(panel, first_step);
    if constexpr (std::is_same_v<PackedB, bf16>) return reinterpret_cast<const bf16*>(pairs);
    for (Index row = 0; row < steps * lowbit::kPairs; ++row) {
      unrolled<step.n / kLanes>([&](int j) JM_LAMBDA {
        const auto both = load_vector<lowbit::Words>(pairs + row * step.n + j * kLanes);
        store_vector(decoded + 2 * row * step.n + j * kLanes, both << 16);
        store_vector(decoded + (2 * row + 1) * step.n + j * kLanes, both & 0xffff0000u);
      });
    }
    return decoded;
  }
};

}  // namespace jm::grouped
