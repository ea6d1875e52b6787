// GEMM on a CPU, around either micro-kernel.
//
// A work-group is one work-item and computes one block of C. Within it, a block of A stays in L2
// while panels of B pass by, and the next of each is prefetched meanwhile. A is packed as it is
// first used, or ahead in a launch of its own where many blocks would repeat that.
//
// The packed A and the partial accumulators are in local memory. On a CPU that is the thread's own stack,
// so it stays in one core's cache whichever blocks the runtime gives that thread.
#pragma once

#include "kernels/common/cpu/finish.hpp"
#include "kernels/common/cpu/micro.hpp"
#include "kernels/common/cpu/pack_a.hpp"

namespace jm::cpu {

template <class Micro>
struct BlockedGemm {
  using T = typename Micro::Element;
  using PackedA = typename Micro::PackedA;
  using PackedB = typename Micro::PackedB;
  using Accumulator = AccumulatorOf<T>;
  static constexpr Shape step = Micro::step;
  static constexpr Index kPieceA = step.m * step.k, kPieceB = step.k * step.n;
  static constexpr Index kPieceC = step.m * step.n;

  template <Shape block>
  using WithSubGroupBlock = BlockedGemm<typename Micro::template WithStep<block>>;

  struct Args : GemmArgs {
    Shape block;
    Index band;  // blocks are numbered down a band of this many, then across
    Index threads;
    bool prefetch, stream;
    const PackedA* packed_a;  // null unless A is packed ahead
    const PackedB* packed_b;
    Index sum_pieces;  // local memory holds this many pieces of C, then the block of A
    Index local_bytes;
  };
  static constexpr auto properties = kOneWorkItem;

  static KernelInfo describe();
  static Plan plan(const Request& request);

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    // The runtime starts each thread on a run of consecutive work-groups. Dealing the blocks out in
    // turn makes those in progress neighbours, which share their A and B in the last-level cache.
    const Index share = item.get_group_range(0) / args.threads;
    const Index id = item.get_group(0) % share * args.threads + item.get_group(0) / share;
    const Index down = ceil_div(args.m, args.block.m), across = ceil_div(args.n, args.block.n);
    if (id >= args.batch * down * across) return;

    const Index in_matrix = id % (down * across), in_band = in_matrix % (args.band * across);
    const Index band_top = in_matrix / (args.band * across) * args.band;
    const Index height = sycl::min(args.band, down - band_top);
    const Micro micro(item, args.watch, {local, args.local_bytes});
    compute_block(args, micro, local + (-reinterpret_cast<Index>(local) & (kLineBytes - 1)),
                  id / (down * across), (band_top + in_band % height) * args.block.m,
                  in_band / height * args.block.n);
  }

 private:
  // The part of `steps` pieces that the `index`th of several micro-kernel calls should prefetch.
  template <class Packed>
  JM_INLINE static Upcoming share_of(const Packed* first, Index piece, Index steps, Index index,
                                     Index lines_per_step) {
    const Index lines = piece * sizeof(Packed) / kLineBytes, taken = index * lines_per_step;
    if (!first || taken >= lines) return {};
    return {reinterpret_cast<const std::byte*>(first) + taken * steps * kLineBytes, lines_per_step};
  }

  // Likewise of a strip of A that is yet to be packed: a few of its rows, a line of each per step.
  JM_INLINE static Upcoming rows_of_a(const Args& args, Window strip, Index first_step, Index index,
                                      Index rows_per_call) {
    const Index taken = index * rows_per_call;
    if (taken >= strip.rows || args.a.column_stride != 1) return {};
    const T* first = args.a.template at<T>(strip.matrix, strip.row + taken, first_step * step.k);
    return {.next = reinterpret_cast<const std::byte*>(first),
            .lines_per_step = sycl::min(rows_per_call, strip.rows - taken),
            .line_stride = args.a.row_stride * Index{sizeof(T)},
            .step_stride = step.k * sizeof(T)};
  }

  JM_INLINE static void compute_block(const Args& args, const Micro& micro, std::byte* local,
                                      Index matrix, Index top, Index left) {
    const Index strips = ceil_div(sycl::min<Index>(args.block.m, args.m - top), step.m);
    const Index panels = ceil_div(sycl::min<Index>(args.block.n, args.n - left), step.n);
    const Index all_steps = ceil_div(args.k, step.k), block_steps = args.block.k / step.k;
    const Index a_lines = ceil_div(kPieceA * sizeof(PackedA) / kLineBytes, panels);
    const Index b_lines = ceil_div(kPieceB * sizeof(PackedB) / kLineBytes, strips);

    const Index a_matrix = args.a.batch_stride ? matrix : 0;
    const Index b_matrix = args.b.batch_stride ? matrix : 0;
    const Index first_strip = a_matrix * ceil_div(args.m, step.m) + top / step.m;
    const Index first_panel = b_matrix * ceil_div(args.n, step.n) + left / step.n;
    const auto shared_a = [&](Index strip, Index first_step) JM_LAMBDA {
      return args.packed_a + ((first_strip + strip) * all_steps + first_step) * kPieceA;
    };
    const auto panel_of_b = [&](Index panel, Index first_step) JM_LAMBDA {
      return args.packed_b + ((first_panel + panel) * all_steps + first_step) * kPieceB;
    };

    auto* zeros = reinterpret_cast<Accumulator*>(local);
    Accumulator *finished = zeros + kPieceC, *partials = finished + kPieceC;
    auto* own_a = reinterpret_cast<PackedA*>(zeros + args.sum_pieces * kPieceC);
    for (Index i = 0; i < kPieceC; i += kLanes) store_vector(zeros + i, Vector<Accumulator>(0));

    for (Index first = 0; first < all_steps; first += block_steps) {
      const Index steps = sycl::min(block_steps, all_steps - first), next = first + steps;
      const bool is_last = next == all_steps;
      const bool fetch_a = args.prefetch && !is_last;
      for (Index panel = 0; panel < panels; ++panel) {
        const PackedB* next_b = !args.prefetch       ? nullptr
                                : panel + 1 < panels ? panel_of_b(panel + 1, first)
                                : is_last            ? nullptr
                                                     : panel_of_b(0, next);
        for (Index strip = 0; strip < strips; ++strip) {
          const Index row = top + strip * step.m, column = left + panel * step.n;
          const Window window{matrix, row, column, int(sycl::min<Index>(step.m, args.m - row)),
                              int(sycl::min<Index>(step.n, args.n - column))};
          if (is_last && args.prefetch && !args.stream) prefetch_c(args, micro, window);

          Accumulator* partial = partials + (panel * strips + strip) * kPieceC;
          const MicroTask<PackedB, Accumulator> task{
              .b = panel_of_b(panel, first),
              .steps = steps,
              .initial = first == 0 ? zeros : partial,
              .result = is_last ? finished : partial,
              .next_a = !fetch_a ? Upcoming{}
                        : args.packed_a
                            ? share_of(shared_a(strip, next), kPieceA, steps, panel, a_lines)
                            : rows_of_a(args, window, next, panel, a_lines),
              .next_b = share_of(next_b, kPieceB, steps, strip, b_lines)};
          if (args.packed_a) {
            micro.multiply(in_global(shared_a(strip, first)), task);
          } else {
            PackedA* own_strip = own_a + strip * steps * kPieceA;
            if (panel == 0) pack_strip<Micro>(args, matrix, row, first * step.k, steps, own_strip);
            micro.multiply(in_local(own_strip), task);
          }
          if (is_last) finish<T, step>(finished, args, window, args.stream);
        }
      }
    }
  }

  JM_INLINE static void prefetch_c(const Args& args, const Micro& micro, Window window) {
    const Index size = args.c.type == type_of<Accumulator> ? sizeof(Accumulator) : sizeof(T);
    const Index first = (window.matrix * args.m + window.row) * args.n + window.column;
    const auto* row = static_cast<const std::byte*>(args.c.data) + first * size;
    for (int r = 0; r < window.rows; ++r, row += args.n * size) {
      // The first byte shares its line with the panel before, or starts one.
      micro.prefetch(row + step.n * size / 2 - 1);
      micro.prefetch(row + step.n * size - 1);
    }
  }
};

}  // namespace jm::cpu

#include "kernels/gemm/cpu/blocked_plan.hpp"
