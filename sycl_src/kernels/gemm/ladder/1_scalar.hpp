// Rung 1: one work-item for each element of C, and no matrix hardware.
//
// Every multiply-add waits for two loads. This is also what runs a type that the tiles lack.
#pragma once

#include "core/convert.hpp"
#include "kernels/gemm/ladder/rung.hpp"

namespace jm::ladder {

template <class Tiles, class T>
struct Scalar {
  static constexpr int kRows = 8, kColumns = 32;  // of a work-group
  using Accumulator = AccumulatorOf<T>;
  using Args = GemmArgs;
  static constexpr auto properties = syclex::properties{};

  static KernelInfo describe() {
    return {.name = "ladder1_scalar",
            .summary = "one work-item for each element of C, on the vector unit",
            .family = Tiles::Arch::family,
            .engine = Tiles::is_emulated ? "emulated" : "simd",
            .dtype = type_of<T>,
            .min_architecture = Tiles::Arch::min_architecture};
  }

  static Plan plan(const Request& request) {
    const Problem& problem = request.problem;
    const Index groups = problem.batch * ceil_div(problem.m, kRows) * ceil_div(problem.n, kColumns);
    return {.launches = {launch<Scalar>(request.gemm_args(), {groups, kRows * kColumns})}};
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte*) {
    const Index down = ceil_div(args.m, kRows), across = ceil_div(args.n, kColumns);
    const Index group = item.get_group(0), matrix = group / across / down;
    const Index row = group / across % down * kRows + item.get_local_id(0) / kColumns;
    const Index column = group % across * kColumns + item.get_local_id(0) % kColumns;
    if (row >= args.m || column >= args.n) return;

    Accumulator acc = 0;
    for (Index k = 0; k < args.k; ++k) {
      const Accumulator a = convert<Accumulator>(*args.a.at<T>(matrix, row, k));
      const Accumulator b = convert<Accumulator>(*args.b.at<T>(matrix, k, column));
      acc += a * b;
    }
    finish_run<T, 1>({acc}, args, {matrix, row, column});
  }
};

}  // namespace jm::ladder
