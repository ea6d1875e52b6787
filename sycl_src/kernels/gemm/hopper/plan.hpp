// The host side that Hopper's kernels share: their operands, and the launches.
#pragma once

#include "arch/nvidia.hpp"
#include "kernels/gemm/hopper/choice.hpp"
#include "kernels/gemm/hopper/pack_b.hpp"

namespace jm::hopper {

template <class T, class Kernel>
KernelInfo describe_as(std::string name, std::string summary, std::vector<Knob> knobs) {
  using Config = typename Kernel::Config;
  knobs.push_back({"early", 1, {0, 1}});
  return {.name = std::move(name),
          .summary = std::move(summary),
          .family = Nvidia::family,
          .engine = "native",
          .dtype = type_of<T>,
          .tile = {kInstructionRows, Config::block.n, kInstructionBytes / sizeof(Stored<T>)},
          .sub_group_block = {kPieceRows, Config::block.n, Config::block.k},
          .knobs = std::move(knobs),
          .min_architecture = 90,
          .max_architecture = 90,
          .entry = entry_name<Kernel>(),
          .weights = is_fp8<T> ? std::vector{Weights::e4m3, Weights::e5m2} : std::vector<Weights>{},
          .caveat = is_fp8<T> ? kFp8Caveat : ""};
}

// `counted` is the most that the kernel numbers through: its blocks, or their steps.
inline std::optional<Plan> refuse_unless_plannable(const Request& request, double counted) {
  constexpr Index kMost = (Index{1} << 31) - 1024;
  const Problem& problem = request.problem;
  if (std::max({problem.m, problem.n, problem.k}) > kMost || counted > kMost / 2) {
    return Plan::refuse("its rows, columns and blocks are counted in 31 bits");
  }
  return request.refuse_unless_among("early", {0, 1});
}

// TMA needs rows that are contiguous and start on 16 bytes. Any other A is copied.
template <class Element>
bool needs_copy(const Problem& problem) {
  return problem.a_transposed || problem.k % per_word<Element>;
}

// There must be enough work-groups in a row of blocks for their copying to keep ahead.
template <class Element>
bool can_share_copy(const Problem& problem, Shape block) {
  const Index rows_each = ceil_div(block.m, ceil_div(problem.n, block.n));
  return needs_copy<Element>(problem) && !problem.a_transposed && problem.batch == 1 &&
         problem.k < 1 << 24 && rows_each <= SharedCopy::kCopiers * SharedCopy::kRowsAtOnce;
}

// Returns A as TMA will read it.
template <class Element>
Operand make_readable(const Request& request, const Choice& choice, Args& args, Plan& plan) {
  using Copy = Realign<Element, StartsEarly>;
  const Problem& problem = request.problem;
  if (!needs_copy<Element>(problem)) return args.a;
  constexpr Index kLine = kRowBytes / sizeof(Element);
  const Index pitch = round_up(problem.k, problem.k > kLine ? kLine : per_word<Element>);
  std::byte* scratch = request.buffers.scratch.data;
  std::byte* copy = scratch + plan.scratch_bytes;
  plan.scratch_bytes += problem.a_batch * problem.m * pitch * sizeof(Element);

  if (choice.ragged && can_share_copy<Element>(problem, choice.block)) {
    const int words = pitch / per_word<Element>, sharers = ceil_div(problem.n, choice.block.n);
    args.shared_copy = {.source = request.buffers.a.data,
                        .target = reinterpret_cast<Word*>(copy),
                        .counters = reinterpret_cast<unsigned*>(scratch + plan.scratch_bytes),
                        .row_bytes = int(problem.k * sizeof(Element)),
                        .pitch_words = words,
                        .stretches = int(ceil_div(words, kWarp)),
                        .sharers = sharers,
                        .rows_each = int(ceil_div(choice.block.m, sharers))};
    const Index down = args.schedule.jobs * choice.cluster / sharers;
    plan.scratch_bytes += down * args.shared_copy.stretches * sizeof(unsigned);
  } else {
    plan.launches = {
        Copy::of(args.a, problem.a_batch, {problem.m, problem.k}, {problem.m, pitch}, copy)};
  }
  return Copy::copy_of(args.a, {problem.m, pitch}, copy);
}

constexpr Index kMapBytes = 1024;  // of the weights, ahead of packed B, which so stays aligned

// Tells TMA of A.
template <class Element>
void map_a(const Request& request, const Choice& choice, Args& args, Plan& plan) {
  const Problem& problem = request.problem;
  const Operand a = make_readable<Element>(request, choice, args, plan);
  const Index row_bytes = a.row_stride * sizeof(Element);
  const Index box_rows = std::min<Index>(choice.block.m, round_up(problem.m, 8));
  args.a_map = request.buffers.weights.data;
  args.a_box_bytes = box_rows * kRowBytes;
  plan.tensor_maps = {{.target = reinterpret_cast<std::uintptr_t>(args.a_map),
                       .source = reinterpret_cast<std::uintptr_t>(a.data),
                       .element_bytes = sizeof(Element),
                       .extents = {a.row_stride, problem.m, problem.a_batch},
                       .box = {kRowBytes / sizeof(Element), box_rows, 1},
                       .stride_bytes = {row_bytes, problem.m * row_bytes}}};
}

inline void start_early_if_wanted(const Request& request, Plan& plan) {
  plan.blocking["early"] = request.knob("early");
  for (Launch& launch : plan.launches) launch.cuda.starts_early = request.knob("early");
}

// Completes a plan and its arguments, which so far hold what is the kernel's own.
template <class T>
Plan complete(Plan plan, Args args, const Request& request, const Choice& choice) {
  using Element = Stored<CompiledAs<T>>;
  const Problem& problem = request.problem;
  const Shape block = choice.block;
  std::byte* packed_b = request.buffers.weights.data + kMapBytes;

  const Index across = ceil_div(problem.n, block.n);
  args.b_blocks_across = problem.b_batch > 1 ? across : 0;
  args.packed_b = packed_b;
  const Index elements = problem.b_batch * across * block.n * round_up(problem.k, block.k);
  plan.weights_bytes = kMapBytes + elements * sizeof(Element);
  plan.setup = {PackB<Element>::of(args.b, problem.b_batch, problem.k, problem.n, block, packed_b)};

  const Type other = problem.weights == Weights::e4m3 ? Type::e4m3 : Type::e5m2;
  args.fp8 = {type_of<T>, problem.weights == Weights::plain ? type_of<T> : other};

  map_a<Element>(request, choice, args, plan);
  plan.launches.push_back(choice.launch(
      args, {args.schedule.clusters * choice.cluster, choice.group_size, choice.local_bytes}));
  plan.launches.back().cuda.cluster = choice.cluster;
  start_early_if_wanted(request, plan);
  return plan;
}

}  // namespace jm::hopper
