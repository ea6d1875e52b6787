// GEMM on a CPU, around either micro-kernel.
//
// A work-group is one work-item, and takes every so-manyth block of C. Within a block, A stays in
// L2 while panels of B pass by, and the next panel is prefetched meanwhile. A is packed as it is
// first used, or ahead in a launch of its own where many blocks would repeat that. Where K is
// split, partial sums wait in the work-group's scratch.
#pragma once

#include "kernels/cpu/finish.hpp"
#include "kernels/cpu/micro.hpp"
#include "kernels/cpu/pack_a.hpp"

namespace jm::cpu {

template <class Micro>
struct BlockedGemm {
  using T = typename Micro::Element;
  using Packed = typename Micro::Packed;
  using Sum = SumOf<T>;
  static constexpr Shape step = Micro::step;
  static constexpr Index kPieceA = step.m * step.k, kPieceB = step.k * step.n;
  static constexpr Index kPieceC = step.m * step.n;

  struct Args : GemmArgs {
    Shape block;
    Index band;  // blocks are numbered down a band of this many, then across
    bool prefetch, stream;
    const Packed *packed_a, *packed_b;  // packed_a is null unless A is packed ahead
    const Sum* zeros;
    std::byte* scratch;  // per work-group: partial sums, then a block of A
    Index scratch_stride, sums_bytes;
  };
  static constexpr auto properties = kOneWorkItem;

  static KernelInfo describe();
  static Plan plan(const Request& request);

  JM_INLINE static void run(const Args& args, Item item, std::byte*) {
    const Micro micro(item, args.watch);
    const Index down = ceil_div(args.m, args.block.m), across = ceil_div(args.n, args.block.n);
    const Index blocks = args.batch * down * across, groups = item.get_group_range(0);
    std::byte* scratch = args.scratch + item.get_group(0) * args.scratch_stride;

    for (Index id = item.get_group(0); id < blocks; id += groups) {
      const Index in_matrix = id % (down * across), in_band = in_matrix % (args.band * across);
      const Index band_top = in_matrix / (args.band * across) * args.band;
      const Index height = sycl::min(args.band, down - band_top);
      compute_block(args, micro, scratch, id / (down * across),
                    (band_top + in_band % height) * args.block.m, in_band / height * args.block.n);
    }
  }

 private:
  // The share of `piece`-sized steps that user number `index` of `users` should prefetch.
  JM_INLINE static Upcoming share_of(const Packed* first, Index piece, Index steps, Index index,
                                     Index lines_per_step) {
    const Index lines = piece * sizeof(Packed) / kLineBytes, taken = index * lines_per_step;
    if (!first || taken >= lines) return {};
    return {reinterpret_cast<const std::byte*>(first) + taken * steps * kLineBytes, lines_per_step};
  }

  JM_INLINE static void compute_block(const Args& args, const Micro& micro, std::byte* scratch,
                                      Index matrix, Index top, Index left) {
    const Index strips = ceil_div(sycl::min<Index>(args.block.m, args.m - top), step.m);
    const Index panels = ceil_div(sycl::min<Index>(args.block.n, args.n - left), step.n);
    const Index all_steps = ceil_div(args.k, step.k), block_steps = args.block.k / step.k;
    const Index a_lines = ceil_div(kPieceA * sizeof(Packed) / kLineBytes, panels);
    const Index b_lines = ceil_div(kPieceB * sizeof(Packed) / kLineBytes, strips);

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
    auto* sums = reinterpret_cast<Sum*>(scratch);
    auto* own_a = reinterpret_cast<Packed*>(scratch + args.sums_bytes);

    for (Index first = 0; first < all_steps; first += block_steps) {
      const Index steps = sycl::min(block_steps, all_steps - first), next = first + steps;
      const bool is_last = next == all_steps;
      for (Index panel = 0; panel < panels; ++panel) {
        const Packed* next_b = !args.prefetch       ? nullptr
                               : panel + 1 < panels ? panel_of_b(panel + 1, first)
                               : is_last            ? nullptr
                                                    : panel_of_b(0, next);
        for (Index strip = 0; strip < strips; ++strip) {
          const Index row = top + strip * step.m, column = left + panel * step.n;
          const Window window{matrix, row, column, int(sycl::min<Index>(step.m, args.m - row)),
                              int(sycl::min<Index>(step.n, args.n - column))};
          Packed* own_strip = own_a + strip * steps * kPieceA;
          if (!args.packed_a && panel == 0) {
            pack_strip<Micro>(args, matrix, row, first * step.k, steps, own_strip);
          }
          if (is_last && args.prefetch && !args.stream) prefetch_c(args, micro, window);

          const bool fetch_a = args.prefetch && args.packed_a && !is_last;
          Sum* partial = sums + (1 + panel * strips + strip) * kPieceC;
          micro.multiply({.a = args.packed_a ? shared_a(strip, first) : own_strip,
                          .b = panel_of_b(panel, first),
                          .steps = steps,
                          .initial = first == 0 ? args.zeros : partial,
                          .result = is_last ? sums : partial,
                          .next_a = share_of(fetch_a ? shared_a(strip, next) : nullptr, kPieceA,
                                             steps, panel, a_lines),
                          .next_b = share_of(next_b, kPieceB, steps, strip, b_lines)});
          if (is_last) finish<T, step.n>(sums, args, window, args.stream);
        }
      }
    }
  }

  JM_INLINE static void prefetch_c(const Args& args, const Micro& micro, Window window) {
    const Index size = args.c.type == type_of<Sum> ? sizeof(Sum) : sizeof(T);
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

#include "kernels/cpu/blocked_plan.hpp"
