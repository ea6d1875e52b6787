// Low-bit GEMM for a row or two, on a CPU's vector unit.
//
// One row cannot pay for decoding, so no weight is ever formed. The codes themselves are multiplied
// by A, and a group's scale and offset are applied to that sum, with the help of the group's sum of
// A. Four bits then cost three instructions for sixteen weights: a shift, a mask and a
// multiply-add.
#pragma once

#include "kernels/common/cpu/work_queues.hpp"
#include "kernels/lowbit/cpu/operands.hpp"

namespace jm::lowbit {

struct RowGemm {
  struct Args : GemmArgs {
    Packed packed;
    const float *rows, *sums_of_a;
    Index panels_per_task;
    cpu::WorkQueues queues;
  };
  static constexpr auto properties = kOneWorkItem;

  static KernelInfo describe() {
    return {.name = "simd_row_lowbit",
            .summary = "for a row or two: sums the codes as they stream by, and then scales them",
            .family = "avx2",
            .engine = "simd",
            .knobs = {{"wg_n", 32, {16, 32, 64, 128, 256}}}};
  }

  static Plan plan(const Request& request, Type a_type, Weights format) {
    if (auto refusal = request.refuse_unless_multiple("wg_n", kLanes, 1 << 20)) return *refusal;
    const Index width = request.knob("wg_n");
    Plan plan{.blocking = {{"wg_n", width}}};
    const auto a = WidenA<float>::add_to(plan, request, a_type, {1, kLanes, kLanes}, true);
    Args args{request.gemm_args(), pack_weights(plan, request, format, {.width = kLanes}), a.strips,
              a.sums, width / kLanes};
    args.queues = cpu::WorkQueues(plan, request, args.batch * ceil_div(args.n, width));
    plan.launches.push_back(launch<RowGemm>(args, args.queues.grid(0)));
    return plan;
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte*) {
    args.queues.work(item, [&](Index task, Index /*next*/) JM_LAMBDA { compute(args, task); });
  }

 private:
  JM_INLINE static void compute(const Args& args, Index task) {
    const Packed& packed = args.packed;
    const Index across = ceil_div(packed.panels, args.panels_per_task);
    const Index matrix = task / across;
    const Index first = task % across * args.panels_per_task;
    const Index first_row = args.a.batch_stride ? matrix * args.m : 0;
    const Index first_panel = args.b.batch_stride ? matrix * packed.panels : 0;
    for (Index panel = first; panel < sycl::min(first + args.panels_per_task, packed.panels);
         ++panel) {
      for (Index row = 0; row < args.m; ++row) {
        float acc[kLanes];
        AllFormats::with(packed.format, [&]<class F>(F) JM_LAMBDA {
          store_vector(acc, row_by_panel<F>(args, first_row + row, first_panel + panel));
        });
        const int columns = sycl::min(Index{kLanes}, args.n - panel * kLanes);
        cpu::finish<bf16, Shape{1, kLanes}>(acc, args, {matrix, row, panel * kLanes, 1, columns},
                                            /*stream=*/false, args.c.scale());
      }
    }
  }

  template <class F>
  JM_INLINE static Vector<float> row_by_panel(const Args& args, Index row, Index panel) {
    using Loaded = Step<F, Words>;
    const PanelReader<F, kLanes> reader(args.packed, panel);
    const Index steps = args.packed.steps;
    const float* a = args.rows + row * steps * kStep;
    const float* sums_of_a = args.sums_of_a + row * steps * (kStep / kLanes);

    Vector<float> total = 0;
#pragma nounroll
    for (Index s = 0; s < steps; ++s, a += kStep, sums_of_a += kStep / kLanes) {
      const Loaded step = reader.load(s, 0);
      unrolled<Loaded::groups>([&](auto group) JM_LAMBDA {
        constexpr int first_pair = decltype(group)::value * Loaded::pairs_per_group;
        const float sum_of_a = Loaded::groups == 2 ? sums_of_a[group] : sums_of_a[0] + sums_of_a[1];
        // Two chains, since a multiply-add takes longer than the decoding between two of them.
        Vector<float> even = F::Code::is_integer ? -(F::Code::lift + F::zero) * sum_of_a : 0,
                      odd = 0;
        unrolled<Loaded::pairs_per_group>([&](auto in_group) JM_LAMBDA {
          constexpr int pair = first_pair + decltype(in_group)::value;
          const Pair<Words> numbers = F::Code::template numbers<pair>(step.codes);
          even += numbers.even * a[2 * pair];
          odd += numbers.odd * a[2 * pair + 1];
        });
        const Affine<Words> scales = step.affine(group);
        Vector<float> part = scales.scale * (even + odd);
        if constexpr (F::has_offset) part += scales.offset * sum_of_a;
        total += part;
      });
    }
    return total;
  }
};

}  // namespace jm::lowbit
