// The host side of BlockedGemm: its knobs, its memory and its launches.
#pragma once

#include "kernels/common/cpu/partition.hpp"
#include "kernels/gemm/cpu/blocked.hpp"
#include "kernels/pack.hpp"

namespace jm::cpu {

template <class Micro>
KernelInfo BlockedGemm<Micro>::describe() {
  constexpr Shape block = Micro::preferred_block;
  const auto in_units = [](const char* name, Index unit, Index preferred,
                           std::vector<Index> sizes) {
    for (Index& size : sizes) size = round_up(size, unit);
    return Knob{name, round_up(preferred, unit), sizes};
  };
  KernelInfo info = Micro::describe();
  info.dtype = type_of<T>;
  info.sub_group_block = step;
  info.resizing = Resizing::m_and_n;
  info.knobs = {in_units("wg_m", step.m, block.m, {32, 64, 128, 192, 256, 384}),
                in_units("wg_n", step.n, block.n, {32, 64, 128, 256, 512, 1024}),
                {"wg_k", block.k, {256, 512, 1024, 2048}},
                {"band", 4, {1, 4, 16}},
                {"pack_ahead", 0, {0, 1}},
                {"prefetch", Micro::has_prefetch, {0, Micro::has_prefetch}},
                {"stream", 1, {0, 1}}};
  return info;
}

template <class Micro>
Plan BlockedGemm<Micro>::plan(const Request& request) {
  constexpr Index kLargestBlock = 1 << 20;
  const Problem& problem = request.problem;
  for (const auto& [knob, unit] :
       {std::pair{"wg_m", step.m}, {"wg_n", step.n}, {"wg_k", step.k}, {"band", 1}}) {
    if (auto refusal = request.refuse_unless_multiple(knob, unit, kLargestBlock)) return *refusal;
  }
  for (const char* knob : {"pack_ahead", "prefetch", "stream"}) {
    if (auto refusal = request.refuse_unless_among(knob, {0, 1})) return *refusal;
  }
  if (request.knob("prefetch") && !Micro::has_prefetch) return request.refuse_knob("prefetch", "0");
  const bool rows_align =
      problem.n * (problem.out_type == type_of<Accumulator> ? 4 : 2) % kLineBytes == 0;
  if (request.is_fixed("stream") && request.knob("stream") && !rows_align) {
    return Plan::refuse("stream=1 needs rows of C that are whole 64-byte lines; choose stream=0");
  }

  const bool pack_ahead = request.knob("pack_ahead");
  const Panels panels{step.n, round_up(problem.k, step.k), round_up(problem.n, step.n)};
  const Index padded_m = round_up(problem.m, step.m);
  const auto sum_pieces = [&](Shape block) {
    const Index area =
        std::min<Index>(block.m, padded_m) * std::min<Index>(block.n, panels.padded_n);
    return 2 + (block.k < panels.padded_k ? area / kPieceC : 0);
  };
  const auto local_bytes = [&](Shape block) -> Index {
    const Index own_a =
        std::min<Index>(block.m, padded_m) * std::min<Index>(block.k, panels.padded_k);
    return kLineBytes + sum_pieces(block) * kPieceC * sizeof(Accumulator) +
           (pack_ahead ? 0 : own_a * sizeof(PackedA));
  };
  const auto block = choose_block(
      request, step, [&](Shape block) { return local_bytes(block) <= request.device.local_bytes; });
  if (!block) {
    return Plan::refuse("the block needs more than the device's " +
                        std::to_string(request.device.local_bytes) +
                        " bytes of local memory; choose a smaller wg_m, wg_n or wg_k");
  }

  const Index blocks =
      problem.batch * ceil_div(problem.m, block->m) * ceil_div(problem.n, block->n);
  auto* shared_a = pack_ahead ? reinterpret_cast<PackedA*>(request.buffers.scratch.data) : nullptr;
  Args args{request.gemm_args()};
  args.block = *block;
  args.band = request.knob("band");
  args.threads = std::min(blocks, request.device.compute_units);
  args.prefetch = request.knob("prefetch");
  args.stream = request.knob("stream") && rows_align;
  args.packed_a = shared_a;
  args.packed_b = reinterpret_cast<const PackedB*>(request.buffers.weights.data);
  args.sum_pieces = sum_pieces(*block);
  args.local_bytes = local_bytes(*block);

  Plan plan{.blocking = {{"wg_m", block->m},
                         {"wg_n", block->n},
                         {"wg_k", block->k},
                         {"band", args.band},
                         {"pack_ahead", pack_ahead},
                         {"prefetch", args.prefetch},
                         {"stream", args.stream}},
            .weights_bytes = problem.b_batch * panels.elements() * Index{sizeof(PackedB)}};
  plan.setup = {Pack<T, PackedB, Micro::b_group>::of(args.b, problem.b_batch, problem.k, problem.n,
                                                     panels, request.buffers.weights.data)};
  if (pack_ahead) {
    const Index strips = problem.a_batch * padded_m / step.m;
    plan.scratch_bytes = strips * step.m * panels.padded_k * sizeof(PackedA);
    plan.launches = {launch<PackAhead<Micro>>({args, shared_a}, {strips, 1})};
  }
  plan.launches.push_back(
      launch<BlockedGemm>(args, {round_up(blocks, args.threads), 1, args.local_bytes}));
  return plan;
}

}  // namespace jm::cpu
