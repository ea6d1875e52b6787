// The host side of BlockedGemm: its knobs, its scratch memory and its launches.
#pragma once

#include "kernels/cpu/blocked.hpp"
#include "kernels/cpu/partition.hpp"
#include "kernels/pack.hpp"

namespace jm::cpu {

template <class Micro>
KernelInfo BlockedGemm<Micro>::describe() {
  constexpr Shape block = Micro::preferred_block;
  KernelInfo info = Micro::describe();
  info.dtype = type_of<T>;
  info.sub_group_block = step;
  info.knobs = {{"wg_m", block.m, {block.m / 2, block.m, block.m * 3 / 2, block.m * 2}},
                {"wg_n", block.n, {128, 256, 512, 1024, 2048}},
                {"wg_k", block.k, {256, 512, 1024, 2048, 4096}},
                {"band", 4, {1, 2, 4, 16}},
                {"groups_per_thread", 1, {1, 2, 4, 16}},
                {"pack_ahead", 0, {0, 1}},
                {"prefetch", 1, {0, 1}},
                {"stream", 0, {0, 1}}};
  return info;
}

template <class Micro>
Plan BlockedGemm<Micro>::plan(const Request& request) {
  constexpr Index kPage = 4096, kLargestBlock = 1 << 20;
  const Problem& problem = request.problem;
  for (const auto& [knob, unit] : {std::pair{"wg_m", step.m},
                                   {"wg_n", step.n},
                                   {"wg_k", step.k},
                                   {"band", 1},
                                   {"groups_per_thread", 1}}) {
    if (auto refusal = request.refuse_unless_multiple(knob, unit, kLargestBlock)) return *refusal;
  }
  for (const char* knob : {"pack_ahead", "prefetch", "stream"}) {
    if (auto refusal = request.refuse_unless_among(knob, {0, 1})) return *refusal;
  }
  const bool rows_align = problem.n * (problem.out_type == type_of<Sum> ? 4 : 2) % kLineBytes == 0;
  if (request.is_fixed("stream") && request.knob("stream") && !rows_align) {
    return Plan::refuse("stream=1 needs rows of C that are whole 64-byte lines; choose stream=0");
  }

  Args args{request.gemm_args()};
  args.block = choose_block(request, step);
  args.band = request.knob("band");
  args.prefetch = request.knob("prefetch");
  args.stream = request.knob("stream") && rows_align;
  const bool pack_ahead = request.knob("pack_ahead");

  const Shape block = args.block;
  const Panels panels{step.n, round_up(problem.k, step.k), round_up(problem.n, step.n)};
  const Index padded_m = round_up(problem.m, step.m);
  const Index rows = std::min<Index>(block.m, padded_m);
  const Index columns = std::min<Index>(block.n, panels.padded_n);
  const Index depth = std::min<Index>(block.k, panels.padded_k);
  const Index blocks = problem.batch * ceil_div(problem.m, block.m) * ceil_div(problem.n, block.n);
  // With more work-groups than threads the runtime evens out a thread that is held up.
  const Index groups_per_thread = request.knob("groups_per_thread");
  const Index groups = std::min(blocks, groups_per_thread * request.device.compute_units);

  // Scratch: a piece of zeros, each work-group's part, and A if it is packed ahead.
  const Index partial_sums = depth < panels.padded_k ? rows * columns : 0;
  args.sums_bytes = round_up((kPieceC + partial_sums) * sizeof(Sum), kPage);
  args.scratch_stride =
      args.sums_bytes + (pack_ahead ? 0 : round_up(rows * depth * sizeof(Packed), kPage));
  static_assert(kPieceC * sizeof(Sum) <= kPage, "the zeros take one page");
  const Index shared_a_offset = kPage + groups * args.scratch_stride;
  std::byte* scratch = request.buffers.scratch.data;
  args.zeros = reinterpret_cast<const Sum*>(scratch);
  args.scratch = scratch + kPage;
  args.packed_b = reinterpret_cast<const Packed*>(request.buffers.weights.data);

  Plan plan{.blocking = {{"wg_m", block.m},
                         {"wg_n", block.n},
                         {"wg_k", block.k},
                         {"band", args.band},
                         {"groups_per_thread", groups_per_thread},
                         {"pack_ahead", pack_ahead},
                         {"prefetch", args.prefetch},
                         {"stream", args.stream}},
            .weights_bytes = problem.b_batch * panels.elements() * Index{sizeof(Packed)},
            .scratch_bytes = shared_a_offset};
  plan.setup = {Pack<T, Packed, Micro::b_group>::of(args.b, problem.b_batch, problem.k, problem.n,
                                                    panels, request.buffers.weights.data)};
  if (pack_ahead) {
    auto* shared_a = reinterpret_cast<Packed*>(scratch + shared_a_offset);
    args.packed_a = shared_a;
    plan.scratch_bytes += problem.a_batch * padded_m * panels.padded_k * sizeof(Packed);
    plan.launches = {
        launch<PackA<Micro>>({args, shared_a}, {problem.a_batch * padded_m / step.m, 1})};
  }
  plan.launches.push_back(launch<BlockedGemm>(args, {groups, 1}));
  return plan;
}

}  // namespace jm::cpu
