// The host side of BlockedGemm: its knobs, its memory and its launches.
#pragma once

#include "kernels/gemm/cpu/blocked.hpp"
#include "kernels/gemm/cpu/cost_model.hpp"
#include "kernels/pack.hpp"

namespace jm::cpu {

template <class Micro>
KernelInfo BlockedGemm<Micro>::describe() {
  const auto in_units = [](const char* name, Index unit, std::vector<Index> sizes) {
    for (Index& size : sizes) size = round_up(size, unit);
    return Knob{name, kOpen, sizes};
  };
  KernelInfo info = Micro::describe();
  info.dtype = type_of<T>;
  info.sub_group_block = step;
  info.resizing = Resizing::m_and_n;
  info.knobs = {in_units("wg_m", step.m, {32, 64, 128, 192, 256, 384}),
                in_units("wg_n", step.n, {32, 64, 128, 256, 512, 1024}),
                {"wg_k", kOpen, {256, 512, 1024, 2048, 4096}},
                {"split_k", kOpen, {1, 4, 16}},
                {"band", kOpen, {1, 4, 16}},
                {"in_place", kOpen, {0, Micro::is_matrix_unit}},
                {"pack_ahead", kOpen, {0, 1}},
                {"prefetch", kOpen, {0, Micro::has_prefetch}},
                {"stream", kOpen, {0, 1}}};
  return info;
}

template <class Micro>
std::optional<Plan> refuse_unless_valid(const Request& request, bool rows_of_c_align) {
  constexpr Index kMost = 1 << 20;
  constexpr Shape step = Micro::step;
  const auto is_open = [&](const char* knob) {
    return !request.is_fixed(knob) && request.knob(knob) == kOpen;
  };
  const auto is_demanded = [&](const char* knob) {
    return request.is_fixed(knob) && request.knob(knob) == 1;
  };
  for (const auto& [knob, unit] : {std::pair{"wg_m", step.m},
                                   {"wg_n", step.n},
                                   {"wg_k", step.k},
                                   {"split_k", 1},
                                   {"band", 1}}) {
    if (is_open(knob)) continue;
    if (auto refusal = request.refuse_unless_multiple(knob, unit, kMost)) return refusal;
  }
  for (const char* knob : {"in_place", "pack_ahead", "prefetch", "stream"}) {
    if (is_open(knob)) continue;
    if (auto refusal = request.refuse_unless_among(knob, {0, 1})) return refusal;
  }
  if (request.knob("prefetch") == 1 && !Micro::has_prefetch)
    return request.refuse_knob("prefetch", "0");
  if (is_demanded("stream") && !rows_of_c_align) {
    return Plan::refuse("stream=1 needs rows of C that are whole 64-byte lines; choose stream=0");
  }
  if (is_demanded("in_place") && !CostModel<Micro>(request).can_read_in_place()) {
    return Plan::refuse(
        "in_place=1 needs tiles, a row-major A whose K is whole tiles, and pack_ahead=0; choose "
        "in_place=0");
  }
  return std::nullopt;
}

template <class Micro>
Plan BlockedGemm<Micro>::plan(const Request& asked) {
  // Prefetching more of A than this would push out the block that is in use.
  constexpr Index kMostPrefetchedBytesOfA = 256 << 10;
  // The vector unit waits for its prefetches, which pays only if several strips share each panel.
  constexpr Index kLeastStripsToPrefetch = 4;
  constexpr Index kMostStepsOfAShortK = 2;
  const Problem& problem = asked.problem;
  const Index out_bytes =
      problem.out_type == type_of<Accumulator> ? sizeof(Accumulator) : sizeof(T);
  const bool rows_align = problem.n * out_bytes % kLineBytes == 0;
  if (auto refusal = refuse_unless_valid<Micro>(asked, rows_align)) return *refusal;

  Request request = asked;
  for (const auto& [knob, value] : CostModel<Micro>(asked).order()) {
    if (asked.knob(knob) == kOpen) request.fixed[knob] = value;
  }
  const CostModel<Micro> model(request);
  const bool pack_ahead = request.knob("pack_ahead");
  const Panels panels{step.n, round_up(problem.k, step.k), round_up(problem.n, step.n)};
  const Index padded_m = round_up(problem.m, step.m);
  const auto c_pieces = [&](const Schedule& schedule) -> Index {
    if (schedule.block.k >= model.depth_of_a_part(schedule.splits)) return 1;
    return 1 + std::min<Index>(schedule.block.m, padded_m) *
                   std::min<Index>(schedule.block.n, panels.padded_n) / kPieceC;
  };
  const auto local_bytes = [&](const Schedule& schedule) -> Index {
    Index packed_rows = pack_ahead ? 0 : std::min<Index>(schedule.block.m, padded_m);
    if (schedule.in_place) packed_rows = problem.m % step.m ? step.m : 0;
    const Index depth = std::min<Index>(schedule.block.k, panels.padded_k);
    return kLineBytes + c_pieces(schedule) * kPieceC * sizeof(Accumulator) +
           packed_rows * depth * sizeof(PackedA);
  };
  const auto schedule = model.best(
      [&](const Schedule& each) { return local_bytes(each) <= request.device.local_bytes; });
  if (!schedule) {
    return Plan::refuse("the block needs more than the device's " +
                        std::to_string(request.device.local_bytes) +
                        " bytes of local memory; choose a smaller wg_m, wg_n or wg_k");
  }

  const auto is_on = [&](const char* knob, bool if_open) {
    return request.knob(knob) == kOpen ? if_open : request.knob(knob) == 1;
  };
  // What stays in L2 needs no prefetch, and is best written there too. But a matrix unit's tasks
  // are so short that many are stolen, and their lines of C would have to be fetched from the owner.
  // With a short K, even that is quicker than writing all of C to main memory.
  const bool is_stolen = Micro::is_matrix_unit && request.device.compute_units > 1 &&
                         problem.k > kMostStepsOfAShortK * step.k;
  const Shape block = schedule->block;
  Args args{request.gemm_args()};
  args.block = block;
  args.band = request.knob("band");
  args.split_steps = model.depth_of_a_part(schedule->splits) / step.k;
  args.in_place = schedule->in_place;
  const bool pays = Micro::is_matrix_unit ||
                    (block.m >= kLeastStripsToPrefetch * step.m && !schedule->b_stays_in_l2);
  args.prefetch = Micro::has_prefetch && is_on("prefetch", pays && !schedule->stays_in_l2);
  // With one panel there is no time to fetch A in, and the hardware follows its rows better.
  args.prefetch_a =
      problem.n > step.n && Index{block.m} * block.k * sizeof(T) <= kMostPrefetchedBytesOfA;
  args.stream = rows_align && is_on("stream", !schedule->stays_in_l2 || is_stolen);
  args.packed_b = reinterpret_cast<const PackedB*>(request.buffers.weights.data);
  args.c_pieces = c_pieces(*schedule);
  args.local_bytes = local_bytes(*schedule);

  Plan plan{.blocking = {{"wg_m", block.m},
                         {"wg_n", block.n},
                         {"wg_k", block.k},
                         {"split_k", schedule->splits},
                         {"band", args.band},
                         {"in_place", args.in_place},
                         {"pack_ahead", pack_ahead},
                         {"prefetch", args.prefetch},
                         {"stream", args.stream}},
            .weights_bytes = problem.b_batch * panels.elements() * Index{sizeof(PackedB)}};
  plan.setup = {Pack<T, PackedB, Micro::b_group>::of(args.b, problem.b_batch, problem.k, problem.n,
                                                     panels, request.buffers.weights.data)};
  if (pack_ahead) {
    const Index strips = problem.a_batch * padded_m / step.m;
    auto* packed = take_scratch<PackedA>(plan, request, strips * step.m * panels.padded_k);
    args.packed_a = packed;
    plan.launches = {launch<PackAhead<Micro>>({args, packed}, {strips, 1})};
  }
  const Index parts = ceil_div(panels.padded_k / step.k, args.split_steps);
  const Index pieces = problem.batch * (padded_m / step.m) * (panels.padded_n / step.n);
  if (parts > 1) args.parts = take_scratch<Accumulator>(plan, request, parts * pieces * kPieceC);
  const Index blocks = problem.batch * ceil_div(problem.m, block.m) * ceil_div(problem.n, block.n);
  args.queues = WorkQueues(plan, request, parts * blocks, pack_ahead && args.band > 1);
  plan.launches.push_back(launch<BlockedGemm>(args, args.queues.grid(args.local_bytes)));
  if (parts > 1) plan.launches.push_back(launch<AddParts>(args, {pieces, 1}));
  return plan;
}

}  // namespace jm::cpu
