// A launch that takes padded accumulators through the epilogue to C, on any device.
#pragma once

#include "core/entry.hpp"
#include "tile/finish.hpp"

namespace jm {

template <class T>
struct Deliver {
  using Accumulator = AccumulatorOf<T>;
  static constexpr int kRun = 4, kGroupSize = 64;

  struct Args : GemmArgs {
    const Accumulator* acc;
    Index padded_m, padded_n;  // padded_n is whole runs
  };
  static constexpr auto properties = syclex::properties{};

  static Launch of(const GemmArgs& args, const Accumulator* acc, Index padded_m, Index padded_n) {
    const Index runs = args.batch * args.m * ceil_div(args.n, kRun);
    return launch<Deliver>({args, acc, padded_m, padded_n},
                           {ceil_div(runs, kGroupSize), kGroupSize});
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte*) {
    const Index id = item.get_global_id(0), across = ceil_div(args.n, kRun), line = id / across;
    const Corner at{line / args.m, line % args.m, id % across * kRun};
    if (at.matrix >= args.batch) return;
    const Accumulator* first =
        args.acc + (at.matrix * args.padded_m + at.row) * args.padded_n + at.column;
    finish_run<T>(*reinterpret_cast<const Run<Accumulator, kRun>*>(in_global(first).get_raw()),
                  args, at);
  }
};

}  // namespace jm
