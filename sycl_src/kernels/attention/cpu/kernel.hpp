// Attention on a CPU, around either of GEMM's micro-kernels.
//
// Two launches pack K and the transposed V into strips. A task is then a few panels of
// queries. Each block of keys serves all of them while it is in cache, and its scores
// and weights for one panel never leave L1.
#pragma once

#include <numeric>

#include "kernels/attention/cpu/query_panel.hpp"
#include "kernels/common/cpu/work_queues.hpp"

namespace jm::attention {

template <class Micro>
struct OnCpu {
  using Panel = QueryPanel<Micro>;
  using PackedA = typename Micro::PackedA;
  using PackedB = typename Micro::PackedB;
  static constexpr Shape step = Micro::step;
  static constexpr Index kPieceA = step.m * step.k, kPieceC = step.m * step.n;
  // Keys are the rows of the first product and the depth of the second.
  static constexpr Index kKeyUnit = std::lcm(step.m, step.k);

  struct Args : MaskedArgs {
    const PackedA *k_strips, *v_strips;
    Index block_queries, block_keys;
    cpu::WorkQueues queues;
  };
  static constexpr auto properties = kOneWorkItem;

  static KernelInfo describe() {
    KernelInfo info = as_attention(Micro::describe());
    info.name = "attention_" + info.family;
    info.summary = "an online softmax between two products of GEMM's micro-kernel";
    info.dtype = type_of<typename Micro::Element>;
    info.sub_group_block = step;
    const auto keys = [](Index about) { return round_up(about, kKeyUnit); };
    info.knobs = {{"wg_m", 128, {32, 64, 128, 256}},
                  {"wg_n", keys(96), {keys(32), keys(96), keys(256), keys(512)}}};
    return info;
  }

  static Plan plan(const Request& request) {
    constexpr Index kLargestBlock = 1 << 16;
    for (const auto& [knob, unit] : {std::pair{"wg_m", Index{step.n}}, {"wg_n", kKeyUnit}}) {
      if (auto refusal = request.refuse_unless_multiple(knob, unit, kLargestBlock)) return *refusal;
    }
    Args args{MaskedArgs::of(request)};
    args.block_queries = request.knob("wg_m");
    args.block_keys = request.knob("wg_n");
    const auto tasks = [&] { return args.matrices * ceil_div(args.queries, args.block_queries); };
    const auto fits = [&] { return local_bytes(args) <= request.device.local_bytes; };
    // Threads never run alike, so each should have several blocks.
    while (!request.is_fixed("wg_m") && args.block_queries > step.n &&
           (tasks() < 4 * request.device.compute_units || !fits())) {
      args.block_queries = round_up(args.block_queries / 2, step.n);
    }
    if (!fits()) {
      return Plan::refuse("this head size and blocking need " + std::to_string(local_bytes(args)) +
                          " bytes of local memory and the device has " +
                          std::to_string(request.device.local_bytes));
    }

    Plan plan{.blocking = {{"wg_m", args.block_queries}, {"wg_n", args.block_keys}}};
    const auto pack = [&](Operand source, Index rows, Index depth) {
      const Index strips = args.matrices * ceil_div(rows, step.m);
      auto* target =
          take_scratch<PackedA>(plan, request, strips * ceil_div(depth, step.k) * kPieceA);
      plan.launches.push_back(launch<cpu::PackAhead<Micro>>(
          {{.a = source, .m = rows, .k = depth}, target}, {strips, 1}));
      return target;
    };
    args.k_strips = pack(args.k_operand(), args.keys, args.head_size);
    args.v_strips = pack(args.v_operand().transposed(), args.head_size, args.keys);
    args.queues = cpu::WorkQueues(plan, request, tasks());
    plan.launches.push_back(launch<OnCpu>(args, args.queues.grid(local_bytes(args))));
    return plan;
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const Micro micro(item, args.watch, {local, local_bytes(args)});
    args.queues.work(item, [&](Index task, Index /*next*/) JM_LAMBDA {
      attend(args, micro, cpu::on_a_cache_line(local), task);
    });
  }

 private:
  JM_INLINE static void attend(const Args& args, const Micro& micro, std::byte* local, Index task) {
    // Under a mask the last queries have the most to do, so they start first.
    const Index blocks = ceil_div(args.queries, args.block_queries);
    const Index matrix = task / blocks;
    const Index top = (blocks - 1 - task % blocks) * args.block_queries;
    const Index bottom = sycl::min(top + args.block_queries, args.queries);

    auto* scores = reinterpret_cast<float*>(local);
    auto* weights = reinterpret_cast<PackedB*>(scores + args.block_keys * step.n);
    const auto for_panels = [&](auto visit) JM_LAMBDA {
      auto* memory = reinterpret_cast<std::byte*>(weights + args.block_keys * step.n);
      for (Index query = top; query < bottom; query += step.n) {
        visit(Panel(args, memory, query));
        memory += Panel::bytes(args.head_size);
      }
    };

    const Index k_steps = ceil_div(args.head_size, step.k), v_steps = ceil_div(args.keys, step.k);
    const Index v_strips = ceil_div(args.head_size, step.m);
    const PackedA* k = args.k_strips + matrix * ceil_div(args.keys, step.m) * k_steps * kPieceA;
    const PackedA* v = args.v_strips + matrix * v_strips * v_steps * kPieceA;

    for_panels([&](const Panel& panel) JM_LAMBDA { panel.start(matrix); });
    const Keys seen = args.mask.seen_by_any(top, bottom - 1);
    for (Index first = seen.first / kKeyUnit * kKeyUnit; first < seen.end;
         first += args.block_keys) {
      for_panels([&](const Panel& panel) JM_LAMBDA {
        const Keys own = panel.keys_seen();
        const Index count = sycl::min(args.block_keys, own.end - first);
        if (count <= 0 || first + count <= own.first) return;
        for (Index key = 0; key < count; key += step.m) {
          micro.multiply({.a = cpu::packed_strip<step>(k + (first + key) * k_steps * step.k),
                          .b = panel.q,
                          .steps = k_steps,
                          .result = scores + key * step.n,
                          .result_stride = step.n});
        }
        const Index steps = ceil_div(count, step.k);
        panel.weigh(scores, first, steps * step.k, weights);
        for (Index strip = 0; strip < v_strips; ++strip) {
          float* acc = panel.acc + strip * kPieceC;
          micro.multiply(
              {.a = cpu::packed_strip<step>(v + strip * v_steps * kPieceA + first * step.m),
               .b = weights,
               .steps = steps,
               .initial = acc,
               .result = acc,
               .result_stride = step.n});
        }
      });
    }
    for_panels([&](const Panel& panel) JM_LAMBDA { panel.finish(matrix); });
  }

  JM_INLINE static Index local_bytes(const Args& args) {
    return cpu::kLineBytes + args.block_keys * step.n * (sizeof(float) + sizeof(PackedB)) +
           args.block_queries / step.n * Panel::bytes(args.head_size);
  }
};

}  // namespace jm::attention
