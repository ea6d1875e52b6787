// The AMX micro-kernel: two by two accumulators, two tiles of A and two of B fill all eight tile registers.
#pragma once

#include "core/plan.hpp"
#include "kernels/common/cpu/micro.hpp"
#include "tile/vocabulary.hpp"

namespace jm::cpu {

template <class Tiles, class T, int down = 2, int across = 2>
class AmxMicro {
  static constexpr Shape tile = Tiles::Arch::template tile<T>;

 public:
  using Element = T;
  using PackedA = T;
  using PackedB = T;
  using Accumulator = AccumulatorOf<T>;
  static constexpr Shape step{down * tile.m, across * tile.n, tile.k};
  template <Shape block>
  using WithStep = AmxMicro<Tiles, T, block.m / tile.m, block.n / tile.n>;
  static constexpr int b_group = vnni_factor<T>;
  static constexpr Shape preferred_block{128, 256, 1024};
  static constexpr bool has_prefetch = true;

  static KernelInfo describe() {
    return {.name = down > 1 ? "amx_blocked" : "amx_skinny",
            .summary = down > 1 ? "2x2 AMX tiles over packed strips, blocked for L2, with prefetch"
                                : "for up to 16 rows: one tile of A, while B streams by",
            .family = Tiles::Arch::family,
            .engine = Tiles::engine,
            .tile = tile};
  }

  JM_INLINE AmxMicro(Item item, EmulatorState* watch, Span local) : tiles_(item, watch, local) {}

  template <class Strip, auto b_space>
  JM_INLINE void multiply(Strip strip, MicroTask<T, Accumulator, b_space> task) const {
    typename Tiles::template Accumulator<Accumulator, tile.m, tile.n> acc[down][across];
    typename Tiles::template A<T, tile.m, tile.k> a[down];
    typename Tiles::template B<T, tile.k, tile.n, Layout::vnni> b[across];
    const auto load_a = [&](int i)
                            JM_LAMBDA { tiles_.load(a[i], strip + i * tile.m * tile.k, tile.k); };
    const auto load_b = [&](int j) JM_LAMBDA {
      tiles_.load(b[j], in_space<b_space>(task.b + j * tile.n * b_group), step.n * b_group);
    };

    for_accumulators([&](auto i, auto j, Index offset) JM_LAMBDA {
      tiles_.load(acc[i][j], in_local(task.initial + offset), step.n);
    });
    Index steps_left = task.steps;
    do {
      // Tile registers are not renamed. All four operands are live at once in this order, so the
      // compiler cannot give two of them one register and make the second wait for the first.
      load_a(0);
      load_b(0);
      tiles_.mad(acc[0][0], a[0], b[0]);
      unrolled<across - 1>([&](int j) JM_LAMBDA { load_b(j + 1); });
      unrolled<down - 1>([&](int i) JM_LAMBDA { load_a(i + 1); });
      for_accumulators([&](auto i, auto j, Index) JM_LAMBDA {
        if constexpr (i + j > 0) tiles_.mad(acc[i][j], a[i], b[j]);
      });
      strip += step.m * step.k;
      task.b += step.k * step.n;
      advance(task.next_a);
      advance(task.next_b);
    } while (--steps_left > 0);
    for_accumulators([&](auto i, auto j, Index offset) JM_LAMBDA {
      tiles_.store(acc[i][j], in_local(task.result + offset), step.n);
    });
  }

  JM_INLINE void prefetch(const std::byte* line) const {
    tiles_.prefetch(PrefetchBlock<1, 16, CacheLevel::l2>{}, reinterpret_cast<const float*>(line),
                    16);
  }

 private:
  template <class Visit>
  JM_INLINE static void for_accumulators(Visit visit) {
    unrolled<down>([&](auto i) JM_LAMBDA {
      unrolled<across>([&](auto j) JM_LAMBDA { visit(i, j, i * tile.m * step.n + j * tile.n); });
    });
  }

  JM_INLINE void advance(Upcoming& upcoming) const {
#pragma nounroll
    for (Index line = 0; line < upcoming.lines_per_step; ++line) {
      prefetch(upcoming.next + line * upcoming.line_stride);
    }
    upcoming.next += upcoming.step_stride;
  }

  Tiles tiles_;
};

}  // namespace jm::cpu
