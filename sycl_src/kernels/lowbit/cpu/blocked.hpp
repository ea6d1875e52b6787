// Low-bit GEMM on a CPU, around the micro-kernels of the plain one.
//
// A task is one block of C. It decodes `wg_k` of one panel into
// local memory, which on a CPU is cache, and multiplies every strip of its A by that. So the
// weights cross the memory bus packed, and the cost of decoding them is shared by `wg_m` rows.
#pragma once

#include "kernels/common/cpu/work_queues.hpp"
#include "kernels/lowbit/cpu/cost_model.hpp"
#include "kernels/lowbit/cpu/operands.hpp"

namespace jm::lowbit {

// Writes rows of `width` floats, or for bf16 the same in VNNI.
template <int width, class To>
JM_INLINE void decode_panel(const Packed& packed, Index panel, Index first_step, Index steps,
                            To* target) {
  AllFormats::with(packed.format, [&]<class F>(F) JM_LAMBDA {
    const PanelReader<F, width> reader(packed, panel);
#pragma nounroll
    for (std::size_t i = 0; i < steps * (width / kLanes); ++i) {
      const std::size_t step = i / (width / kLanes), column = i % (width / kLanes) * kLanes;
      To* rows = target + step * kStep * width + column * vnni_factor<To>;
      reader.load(first_step + step, column).decode([&](int pair, Pair<Words> weights) JM_LAMBDA {
        if constexpr (std::is_same_v<To, bf16>) {
          store_vector(rows + 2 * pair * width, bf16_pair(weights.even, weights.odd));
        } else {
          store_vector(rows + 2 * pair * width, weights.even);
          store_vector(rows + (2 * pair + 1) * width, weights.odd);
        }
      });
    }
  });
}

template <class Micro>
struct BlockedGemm {
  using PackedA = typename Micro::PackedA;
  using Decoded = typename Micro::PackedB;
  static constexpr Shape step{Micro::step.m, Micro::step.n, kStep};
  static constexpr Index kPieceA = step.m * step.k, kPieceB = step.k * step.n;
  static constexpr Index kPieceC = step.m * step.n;
  // On the vector unit a prefetch is a call, and measured no faster.
  static constexpr bool kPrefetches = Micro::has_prefetch && std::is_same_v<Decoded, bf16>;

  struct Args : GemmArgs {
    Packed packed;
    const PackedA* strips;
    Shape block;
    bool prefetch;
    Index local_bytes;
    cpu::WorkQueues queues;
  };
  static constexpr auto properties = kOneWorkItem;

  static KernelInfo describe() {
    KernelInfo info = Micro::describe();
    info.name = info.name + "_lowbit";
    info.summary =
        "decodes a panel of weights into cache, for the inner block of " + Micro::describe().name;
    info.sub_group_block = Micro::step;
    info.knobs = {{"wg_m", round_up(256, step.m), {}},
                  {"wg_n", 256, {32, 64, 128, 256, 512}},
                  {"wg_k", 512, {64, 128, 256, 512, 1024}},
                  {"prefetch", kPrefetches, {0, kPrefetches}}};
    for (Index rows : {64, 128, 256, 512})
      info.knobs[0].candidates.push_back(round_up(rows, step.m));
    return info;
  }

  static Plan plan(const Request& request, Type a_type, Weights format) {
    for (const auto& [knob, unit] :
         {std::pair{"wg_m", step.m}, {"wg_n", step.n}, {"wg_k", step.k}}) {
      if (auto refusal = request.refuse_unless_multiple(knob, unit, 1 << 20)) return *refusal;
    }
    const auto prefetches = kPrefetches ? std::vector<Index>{0, 1} : std::vector<Index>{0};
    if (auto refusal = request.refuse_unless_among("prefetch", prefetches)) return *refusal;
    const auto local_bytes = [](Shape block) -> Index {
      return cpu::kLineBytes + Index{block.m} * block.n * sizeof(float) +
             block.k * step.n * sizeof(Decoded);
    };
    const auto fits = [&](Shape block) { return local_bytes(block) <= request.device.local_bytes; };
    const auto block = choose_block(request, step, fits);
    if (!block) {
      return Plan::refuse("the block needs more than the device's " +
                          std::to_string(request.device.local_bytes) +
                          " bytes of local memory; choose a smaller wg_m, wg_n or wg_k");
    }

    Plan plan{.blocking = {{"wg_m", block->m},
                           {"wg_n", block->n},
                           {"wg_k", block->k},
                           {"prefetch", request.knob("prefetch")}}};
    Args args{request.gemm_args(),
              pack_weights(plan, request, format, {.width = step.n}),
              WidenA<PackedA>::add_to(plan, request, a_type, Micro::step, false).strips,
              *block,
              request.knob("prefetch") != 0,
              local_bytes(*block)};
    const Index blocks = args.batch * ceil_div(args.m, block->m) * ceil_div(args.n, block->n);
    args.queues = cpu::WorkQueues(plan, request, blocks);
    plan.launches.push_back(launch<BlockedGemm>(args, args.queues.grid(args.local_bytes)));
    return plan;
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const Index down = ceil_div(args.m, args.block.m), across = ceil_div(args.n, args.block.n);
    const Micro micro(item, args.watch, {local, args.local_bytes});
    args.queues.work(item, [&](Index id, Index /*next*/) JM_LAMBDA {
      const Index top = id / across % down * args.block.m, left = id % across * args.block.n;
      compute_block(args, micro, cpu::on_a_cache_line(local), id / (down * across), top, left);
    });
  }

 private:
  // What the `index`th of `calls` micro-kernel calls prefetches, of `steps` pieces from `first` on.
  JM_INLINE static cpu::Upcoming share(const void* first, Index piece_bytes, Index steps,
                                       Index index, Index calls) {
    const int lines = piece_bytes / cpu::kLineBytes, each = (lines + int(calls) - 1) / int(calls);
    if (!kPrefetches || !first || index * each >= lines) return {};
    return {static_cast<const std::byte*>(first) + index * each * steps * cpu::kLineBytes, each};
  }

  JM_INLINE static void compute_block(const Args& args, const Micro& micro, std::byte* local,
                                      Index matrix, Index top, Index left) {
    const Packed& packed = args.packed;
    const Index strips = ceil_div(sycl::min<Index>(args.block.m, args.m - top), step.m);
    const Index panels = ceil_div(sycl::min<Index>(args.block.n, args.n - left), step.n);
    const Index first_strip =
        (args.a.batch_stride ? matrix : 0) * ceil_div(args.m, step.m) + top / step.m;
    const Index first_panel = (args.b.batch_stride ? matrix : 0) * packed.panels + left / step.n;
    const Index bits = packed.codes.items / packed.steps, block_steps = args.block.k / step.k;
    const auto strip_of_a = [&](Index strip, Index first_step) JM_LAMBDA {
      return args.strips + ((first_strip + strip) * packed.steps + first_step) * kPieceA;
    };

    auto* decoded = reinterpret_cast<Decoded*>(local);
    auto* all_acc = reinterpret_cast<float*>(decoded + block_steps * kPieceB);

    for (Index first = 0; first < packed.steps; first += block_steps) {
      const Index steps = sycl::min(block_steps, packed.steps - first), next = first + steps;
      const bool is_last = next == packed.steps;
      for (Index panel = 0; panel < panels; ++panel) {
        decode_panel<step.n>(packed, first_panel + panel, first, steps, decoded);
        const std::uint32_t* next_codes =
            !args.prefetch       ? nullptr
            : panel + 1 < panels ? packed.codes.run_at(first_panel + panel + 1, first * bits)
                                 : packed.codes.run_at(first_panel, next * bits);
        for (Index strip = 0; strip < strips; ++strip) {
          // A single strip stays in L2 for good.
          const bool fetch_a = args.prefetch && strips > 1 && !is_last;
          float* acc = all_acc + (panel * strips + strip) * kPieceC;
          micro.multiply({.a = cpu::packed_strip<Micro::step>(strip_of_a(strip, first)),
                          .b = decoded,
                          .steps = steps * (step.k / Micro::step.k),
                          .initial = first == 0 ? nullptr : acc,
                          .result = acc,
                          .result_stride = step.n,
                          .next_a = share(fetch_a ? strip_of_a(strip, next) : nullptr,
                                          kPieceA * sizeof(PackedA), steps, panel, panels),
                          .next_b = share(next_codes, kPieceB * bits / 8, steps, strip, strips)});
          if (!is_last) continue;
          const Index row = top + strip * step.m, column = left + panel * step.n;
          const cpu::Window window{matrix, row, column, int(sycl::min<Index>(step.m, args.m - row)),
                                   int(sycl::min<Index>(step.n, args.n - column))};
          cpu::finish<bf16, step>(acc, args, window, /*stream=*/false, args.c.scale());
        }
      }
    }
  }
};

}  // namespace jm::lowbit
