// The host side of PvcGemm: which of A, B and C are fit to be surfaces, and copies of the rest.
#pragma once

#include "kernels/gemm/gpu/pvc.hpp"

namespace jm::gpu {

template <class T>
bool is_surface(Operand operand, Index width) {
  constexpr Index size = sizeof(T);
  return operand.column_stride == 1 && operand.row_stride == width &&
         SurfaceLimits::allows_stride(width * size) &&
         operand.batch_stride * size % SurfaceLimits::alignment == 0;
}

template <class Config>
KernelInfo PvcGemm<Config>::describe() {
  std::vector<Knob> knobs = Tiling<Config>::knobs();
  knobs.push_back({"wg_k", Config::work_group.k, {block.k, 2 * block.k, 4 * block.k}});
  knobs.push_back({"prefetch", Config::prefetch, {0, 1, 2, 3, 4, 8}});
  return gpu::describe<Config>(knobs);
}

template <class Config>
Plan PvcGemm<Config>::plan(const Request& request) {
  constexpr Index kMostStepBlocks = 16, kMostStepsAhead = 16;
  constexpr Index kMostK = SurfaceLimits::most_row_bytes / sizeof(T);
  const Problem& problem = request.problem;
  const auto [m, n, k] = std::tuple{problem.m, problem.n, problem.k};

  Args args{request.gemm_args()};
  if (auto refusal = args.tiling.choose_or_refuse(request)) return *refusal;
  if (auto refusal = request.refuse_unless_multiple("wg_k", block.k, kMostStepBlocks * block.k)) {
    return *refusal;
  }
  const Index prefetch = request.knob("prefetch");
  if (prefetch < 0 || prefetch > kMostStepsAhead) {
    return request.refuse_knob("prefetch", "from 0 to " + std::to_string(kMostStepsAhead));
  }
  if (k > kMostK) {
    return Plan::refuse("a checked load reaches along " + std::to_string(kMostK) +
                        " elements of K at most; " + Config::Arch::family +
                        "_portable has no limit");
  }
  args.step_blocks = request.knob("wg_k") / block.k;
  args.blocks_ahead = prefetch * args.step_blocks;
  args.whole_blocks = prefetch ? k / block.k : 0;

  Plan plan{.blocking = args.tiling.blocking()};
  plan.blocking.insert({{"wg_k", request.knob("wg_k")}, {"prefetch", prefetch}});
  Copies copies(request, plan);
  const Index padded_k = round_up(k, block.k), padded_n = round_up(n, block.n);

  if (is_surface<T>(args.a, k)) {
    args.a_rows = {in_place<T>(args.a, 0), int(k), true};
  } else {
    args.a_rows = {copies.of_a<T>({padded_k, m, padded_k}), int(padded_k), true};
  }

  if (v == 1 && is_surface<T>(args.b, n)) {
    args.b_panels = {in_place<T>(args.b, 0), int(n), true};
    args.b_height = k;
  } else {
    args.b_panels = {copies.of_b<T, v>({block.n, padded_k, padded_n}), block.n * v, false};
    args.b_height = padded_k / v;
  }

  const Operand c{args.c.data, problem.batch > 1 ? m * n : 0, n, 1};
  if (problem.out_type == type_of<Accumulator> && is_surface<Accumulator>(c, n)) {
    args.results = {{static_cast<Accumulator*>(args.c.data), m * n, 0, n}, int(n), true};
  } else {
    Accumulator* scratch = copies.scratch<Accumulator>(problem.batch * m * padded_n);
    args.results = {{scratch, m * padded_n, m * block.n, block.n}, block.n, false};
  }

  if (!kLargeTile) args.bias_rows = copies.of_bias<Accumulator>(tile.m, block.n);
  plan.launches.push_back(launch<PvcGemm>(args, args.tiling.grid(problem.batch)));
  return plan;
}

}  // namespace jm::gpu
