// The host side that Hopper's kernels share: their operands, and the launches.
#pragma once

#include "arch/nvidia.hpp"
#include "kernels/hopper/choice.hpp"
#include "kernels/hopper/pack_b.hpp"

namespace jm::hopper {

template <class Config>
KernelInfo describe_as(std::string name, std::string summary, std::vector<Knob> knobs) {
  using T = typename Config::T;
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
          .entry = entry_name<Gemm<Config>>()};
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

// The copy engine needs rows that are contiguous and start on 16 bytes. Any other A is copied.
template <class Element>
Operand make_readable(const Request& request, Operand a, Plan& plan) {
  using Copy = Realign<Element, StartsEarly>;
  const Problem& problem = request.problem;
  if (!problem.a_transposed && problem.k % per_word<Element> == 0) return a;
  constexpr Index kLine = kRowBytes / sizeof(Element);
  const Index pitch = round_up(problem.k, problem.k > kLine ? kLine : per_word<Element>);
  std::byte* copy = request.buffers.scratch.data + plan.scratch_bytes;
  plan.scratch_bytes += problem.a_batch * problem.m * pitch * sizeof(Element);
  plan.launches = {Copy::of(a, problem.a_batch, {problem.m, problem.k}, {problem.m, pitch}, copy)};
  return Copy::copy_of(a, {problem.m, pitch}, copy);
}

// Completes a plan and its arguments, which so far hold what is the kernel's own.
template <class Element>
Plan complete(Plan plan, Args args, const Request& request, const Choice& choice) {
  constexpr Index kMapBytes = 1024;  // ahead of packed B, which so stays aligned
  const Problem& problem = request.problem;
  const Shape block = choice.block;
  std::byte* weights = request.buffers.weights.data;

  const Index across = ceil_div(problem.n, block.n);
  args.b_blocks_across = problem.b_batch > 1 ? across : 0;
  args.packed_b = weights + kMapBytes;
  plan.weights_bytes =
      kMapBytes + problem.b_batch * across * args.schedule.steps.value() * block.n * kRowBytes;
  plan.setup = {PackB<Element>::of(args.b, problem.b_batch, problem.k, problem.n, block.n,
                                   weights + kMapBytes)};

  const Operand a = make_readable<Element>(request, args.a, plan);
  const Index row_bytes = a.row_stride * sizeof(Element);
  const Index box_rows = std::min<Index>(block.m, round_up(problem.m, 8));
  args.a_map = weights;
  args.a_box_bytes = box_rows * kRowBytes;
  plan.tensor_maps = {{.target = reinterpret_cast<std::uintptr_t>(weights),
                       .source = reinterpret_cast<std::uintptr_t>(a.data),
                       .element_bytes = sizeof(Element),
                       .extents = {problem.k, problem.m, problem.a_batch},
                       .box = {block.k, box_rows, 1},
                       .stride_bytes = {row_bytes, problem.m * row_bytes}}};

  plan.launches.push_back(choice.launch(
      args, {args.schedule.clusters * choice.cluster, choice.group_size, choice.local_bytes}));
  plan.launches.back().cuda.cluster = choice.cluster;
  plan.blocking["early"] = request.knob("early");
  for (Launch& launch : plan.launches) launch.cuda.starts_early = request.knob("early");
  return plan;
}

}  // namespace jm::hopper
