// Low-bit GEMM with q8_1 activations on a CPU. See ../q8_1.hpp.
//
// A task is `wg_m` rows by one panel. It unpacks a step of the panel, and multiplies every strip by
// it. The micro-kernel is AMX's for int8 at half its depth, or one in floats, which hold these sums.
#pragma once

#include "kernels/common/cpu/work_queues.hpp"
#include "kernels/lowbit/cpu/operands.hpp"
#include "kernels/lowbit/q8_1.hpp"

namespace jm::lowbit::q8_1 {

template <class Micro>
struct OnCpu {
  using Code = typename Micro::PackedA;
  static constexpr Shape step = Micro::step;
  static constexpr int kVectors = step.n / kLanes, kPieceC = step.m * step.n;
  using Quantise = QuantiseA<Code, step.m, step.k>;

  struct Local {
    Code b[kStep * step.n];
    typename Micro::Accumulator sums[kPieceC];
    Affine<Words> scales[kVectors];
  };

  struct Args : GemmArgs {
    Packed packed;
    typename Quantise::Target quantised;
    Index block_strips;
    cpu::WorkQueues queues;

    JM_INLINE Index local_bytes() const {
      return cpu::kLineBytes + sizeof(Local) + block_strips * kPieceC * sizeof(float);
    }
  };
  static constexpr auto properties = kOneWorkItem;

  static KernelInfo describe() {
    KernelInfo info = as_q8_1(Micro::describe());
    info.name = Micro::is_matrix_unit ? "amx_q8_1" : "simd_q8_1";
    info.summary = "A quantised to int8, and a product for each 32 of K";
    info.sub_group_block = step;
    info.knobs = {{"wg_m", 96, {96, 192, 384}}};
    return info;
  }

  static Plan plan(const Request& request) {
    if (auto refusal = request.refuse_unless_multiple("wg_m", step.m, 1 << 16)) return *refusal;
    Plan plan{.blocking = {{"wg_m", request.knob("wg_m")}}};
    Args args{request.gemm_args(),
              pack_weights(plan, request, request.problem.weights, {.width = step.n}),
              Quantise::add_to(plan, request), request.knob("wg_m") / step.m};
    if (auto refusal = request.refuse_unless_it_fits(args.local_bytes())) return *refusal;
    const Index down = ceil_div(args.quantised.strips, args.block_strips);
    args.queues = cpu::WorkQueues(plan, request, args.batch * down * args.packed.panels);
    plan.launches.push_back(launch<OnCpu>(args, args.queues.grid(args.local_bytes())));
    return plan;
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* memory) {
    const Micro micro(item, args.watch, {memory, args.local_bytes()});
    Local& local = *reinterpret_cast<Local*>(cpu::on_a_cache_line(memory));
    const Index down = ceil_div(args.quantised.strips, args.block_strips);
    args.queues.work(item, [&](Index task, Index /*next*/) JM_LAMBDA {
      const Index panel = task % args.packed.panels, block = task / args.packed.panels;
      compute(args, micro, local, block / down, block % down * args.block_strips, panel);
    });
  }

 private:
  JM_INLINE static void compute(const Args& args, const Micro& micro, Local& local, Index matrix,
                                Index top_strip, Index panel) {
    const auto& a = args.quantised;
    const Index strips = sycl::min(args.block_strips, a.strips - top_strip);
    const Index first_strip = (args.a.batch_stride ? matrix * a.strips : 0) + top_strip;
    auto* acc = reinterpret_cast<Vector<float>(*)[step.m][kVectors]>(&local + 1);
    for (Index i = 0; i < strips * step.m * kVectors; ++i) (&acc[0][0][0])[i] = 0;

    for (Index s = 0; s < a.steps; ++s) {
      unpack_step(args.packed, (args.b.batch_stride ? matrix * args.packed.panels : 0) + panel, s,
                  local);
      for (Index strip = 0; strip < strips; ++strip) {
        micro.multiply(
            {.a = cpu::packed_strip<step, Code>(a.codes_at(first_strip + strip, s * kStep)),
             .b = local.b,
             .steps = kStep / step.k,
             .result = local.sums,
             .result_stride = step.n});
        const RowScales* rows = a.scales_at(first_strip + strip, s);
        for (int row = 0; row < step.m; ++row) {
          unrolled<kVectors>([&](int j) JM_LAMBDA {
            const auto sums = each_as<float>(load_widened(local.sums + row * step.n + j * kLanes));
            const auto [scale, offset] = local.scales[j];
            acc[strip][row][j] += sums * (scale * rows[row].d) + offset * rows[row].s;
          });
        }
      }
    }
    for (Index strip = 0; strip < strips; ++strip) {
      const Index row = (top_strip + strip) * step.m, column = panel * step.n;
      const cpu::Window window{matrix, row, column, int(sycl::min<Index>(step.m, args.m - row)),
                               int(sycl::min<Index>(step.n, args.n - column))};
      cpu::finish<bf16, step>(reinterpret_cast<float*>(acc[strip]), args, window, /*stream=*/false);
    }
  }

  JM_INLINE static void unpack_step(const Packed& packed, Index panel, Index s, Local& local) {
    Formats::with(packed.format, [&]<class F>(F) JM_LAMBDA {
#pragma nounroll
      for (int j = 0; j < kVectors; ++j) {
        const auto loaded = PanelReader<F, step.n>(packed, panel).load(s, j * kLanes);
        local.scales[j] = unpack(loaded, [&](int quad, Words bytes) JM_LAMBDA {
          Code* rows = local.b + 4 * quad * step.n;
          if constexpr (Micro::is_matrix_unit) {
            store_vector(rows + 4 * j * kLanes, bytes);
          } else {
            unrolled<4>([&](int i) JM_LAMBDA {
              const auto top_byte = __builtin_bit_cast(Vector<int>, bytes << (24 - 8 * i));
              store_vector(rows + i * step.n + j * kLanes, each_as<float>(top_byte >> 24));
            });
          }
        });
      }
    });
  }
};

}  // namespace jm::lowbit::q8_1
