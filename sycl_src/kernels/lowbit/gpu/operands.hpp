// What the low-bit kernels for GPUs are given: packed weights, and A as bf16.
#pragma once

#include "kernels/common/gpu/operands.hpp"
#include "kernels/common/gpu/realign.hpp"
#include "kernels/lowbit/packed.hpp"
#include "tile/finish.hpp"

namespace jm::lowbit::gpu {

using namespace jm::gpu;

// The columns that a sub-group decodes. Each word of a step lies beside its neighbours'.
constexpr int kPanel = 32;

template <class F>
using LaneStep = Step<F, std::uint32_t>;

// Where one step of a panel begins in each plane.
template <class F, int width = kPanel>
struct StepAddress {
  const std::uint32_t *codes, *block_scales;
  const std::uint16_t* step_scales;

  JM_INLINE StepAddress(const Packed& packed, Index panel, unsigned step, unsigned column)
      : codes(at(packed.codes, panel, step * F::bits, column)),
        block_scales(at(packed.block_scales, panel, step / ceil_div(F::block, kStep), column)),
        step_scales(at(packed.step_scales, panel, step, column)) {}

  JM_INLINE LaneStep<F> load() const {
    LaneStep<F> step;
    unrolled<F::bits>([&](int i) JM_LAMBDA { step.codes[i] = codes[i * width]; });
    if constexpr (HasStepScales<F>) step.step_scales = *step_scales;
    if constexpr (HasBlockScales<F>) step.block_scales = *block_scales;
    return step;
  }

 private:
  template <class T>
  JM_INLINE static const T* at(Plane<T> plane, Index panel, unsigned item, unsigned column) {
    return in_global(plane.data).get_raw() + (panel * plane.items + item) * width + column;
  }
};

// Copies A into zero-padded panels of bf16. It runs inside the timing, a word for each work-item.
struct CopyA {
  static constexpr int kGroupSize = 256, kEach = per_word<bf16>;

  struct Args {
    Operand source;
    Type type;
    Index m, k, rows, panels, panel_words, words;
    Word* target;
  };
  static constexpr auto properties = syclex::properties{};

  JM_INLINE static void run(const Args& args, Item item, std::byte*) {
    const Index id = item.get_group(0) * kGroupSize + item.get_local_id(0);
    if (id >= args.words) return;
    const Index line = id / args.panel_words, panel = line / args.rows;
    const Index matrix = panel / args.panels, row = line % args.rows;
    const Index column = (panel % args.panels * args.panel_words + id % args.panel_words) * kEach;
    args.target[id] = args.type == Type::bf16
                          ? gather_word<bf16>(args.source, matrix, row, column, args.m, args.k)
                          : widened(args, matrix, row, column);
  }

 private:
  JM_INLINE static Word widened(const Args& args, Index matrix, Index row, Index column) {
    Word word = 0;
    unrolled<kEach>([&](int i) JM_LAMBDA {
      if (row >= args.m || column + i >= args.k) return;
      const std::uint32_t code = *args.source.at<std::uint8_t>(matrix, row, column + i);
      const float value = args.type == Type::e4m3 ? E4m3::number(code) : E5m2::number(code);
      const std::uint32_t as_bf16 = sycl::bit_cast<std::uint32_t>(value) >> 16;
      word[i / 2] |= as_bf16 << (i % 2 * 16);
    });
    return word;
  }
};

inline std::optional<Plan> refuse_a_long_k(const Request& request) {
  if (request.problem.k <= 1 << 30) return std::nullopt;
  return Plan::refuse("its K is counted in 31 bits");
}

struct Operands : GemmArgs {
  Packed packed;
  Panelled<const bf16> a_panels;
  int steps;

  JM_INLINE Index first_panel(Index matrix) const {
    return b.batch_stride ? matrix * packed.panels : 0;
  }
  JM_INLINE Index panel_of(Corner corner) const {
    return first_panel(corner.matrix) + corner.column / kPanel;
  }

  void pack_b(Plan& plan, const Request& request, Weights format, int width = kPanel) {
    packed = pack_weights(plan, request, format, {.width = width});
    steps = packed.steps;
  }

  // Into panels of `width` K and `rows` rows, followed by `zero_steps` steps of zeros.
  void copy_a(Plan& plan, const Request& request, Type type, Index width, Index rows,
              Index zero_steps = 0) {
    const Index panels = (steps + zero_steps) * kStep / width, each = panels * rows * width;
    const Index words = request.problem.a_batch * each / CopyA::kEach;
    Word* target = Copies(request, plan).scratch<Word>(words);
    plan.launches.push_back(
        launch<CopyA>({a, type, m, k, rows, panels, width / CopyA::kEach, words, target},
                      {ceil_div(words, CopyA::kGroupSize), CopyA::kGroupSize}));
    a_panels = {reinterpret_cast<const bf16*>(target), a.batch_stride ? each : 0, rows * width,
                width};
  }
};

}  // namespace jm::lowbit::gpu
