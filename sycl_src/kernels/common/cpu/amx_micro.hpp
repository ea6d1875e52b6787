// The AMX micro-kernel: two by two accumulators, from two tiles of B and one of A at a time.
#pragma once

#include "core/plan.hpp"
#include "kernels/common/cpu/micro.hpp"
#include "tile/vocabulary.hpp"

namespace jm::cpu {

template <class Tiles, class T, int down = 2, int across = 2,
          Shape tile = Tiles::Arch::template tile<T>>
class AmxMicro {
 public:
  using Element = T;
  using PackedA = T;
  using PackedB = T;
  using Accumulator = AccumulatorOf<T>;
  using Task = MicroTask<T, T, Accumulator>;
  static constexpr Shape step{down * tile.m, across * tile.n, tile.k};
  template <Shape block>
  using WithStep = AmxMicro<Tiles, T, block.m / tile.m, block.n / tile.n>;
  static constexpr int b_group = vnni_factor<T>;
  static constexpr Shape largest_block{512, 1024, 1 << 20};
  static constexpr bool has_prefetch = true, is_matrix_unit = true;
  static constexpr double cycles_per_step = 50 * (down + across);  // it waits for L2

  static KernelInfo describe() {
    return {.name = down > 1 ? "amx_blocked" : "amx_skinny",
            .summary = down > 1
                           ? "2x2 AMX tiles, blocked for L2, with the epilogue behind the products"
                           : "for up to 16 rows: one tile of A, while B streams by",
            .family = Tiles::Arch::family,
            .engine = Tiles::engine,
            .tile = tile};
  }

  JM_INLINE AmxMicro(Item item, EmulatorState* watch, Span local) : tiles_(item, watch, local) {}

  // The vector unit is free during the products, for whatever meanwhile() does at each step.
  template <class Meanwhile = Idle>
  JM_INLINE void multiply(Task task, Meanwhile meanwhile = {}) const {
    typename Tiles::template Accumulator<Accumulator, tile.m, tile.n> acc[down][across];
    typename Tiles::template A<T, tile.m, tile.k> a;
    typename Tiles::template B<T, tile.k, tile.n, Layout::vnni> b[across];
    const auto load_a = [&](int i) JM_LAMBDA {
      tiles_.load(a, anywhere(task.a.first + i * tile.m * task.a.row_stride), task.a.row_stride);
    };
    const auto load_b = [&](int j) JM_LAMBDA {
      tiles_.load(b[j], anywhere(task.b + j * tile.n * b_group), step.n * b_group);
    };

    // A test for each tile: the compiler would copy one zeroed tile to the others through memory.
    for_accumulators([&](auto i, auto j) JM_LAMBDA {
      const volatile bool is_first = !task.initial;
      if (is_first) return tiles_.fill(acc[i][j], Accumulator{0});
      tiles_.load(acc[i][j], anywhere(task.initial + i * tile.m * step.n + j * tile.n), step.n);
    });
    Index steps_left = task.steps;
    do {
      // The tiles of A share a register, because AMX can slow to half its rate with all eight in use.
      for_accumulators([&](auto i, auto j) JM_LAMBDA {
        if constexpr (j == 0) load_a(i);
        if constexpr (i == 0) load_b(j);
        tiles_.mad(acc[i][j], a, b[j]);
      });
      task.a.first += task.a.step_stride;
      task.b += step.k * step.n;
      // A tile load cannot start until its register is free, so it would wait for L2 in full.
      if (task.prefetches_b) prefetch_to_l1<step.k * step.n>(task.b);
      advance(task.next_a);
      advance(task.next_b);
      meanwhile();
    } while (--steps_left > 0);
    for_accumulators([&](auto i, auto j) JM_LAMBDA {
      Accumulator* first = task.result + i * tile.m * task.result_stride + j * tile.n;
      tiles_.store(acc[i][j], anywhere(first), task.result_stride);
    });
  }

 private:
  JM_INLINE static auto anywhere(auto* address) {
    return in_space<sycl::access::address_space::generic_space>(address);
  }

  template <class Visit>
  JM_INLINE static void for_accumulators(Visit visit) {
    unrolled<down>([&](auto i)
                       JM_LAMBDA { unrolled<across>([&](auto j) JM_LAMBDA { visit(i, j); }); });
  }

  template <CacheLevel level>
  JM_INLINE void prefetch(const std::byte* line) const {
    constexpr int kFloats = kLineBytes / sizeof(float);
    tiles_.prefetch(PrefetchBlock<1, kFloats, level>{}, reinterpret_cast<const float*>(line),
                    kFloats);
  }

  template <int count>
  JM_INLINE void prefetch_to_l1(const T* first) const {
    unrolled<count * sizeof(T) / kLineBytes>([&](int line) JM_LAMBDA {
      prefetch<CacheLevel::l1>(reinterpret_cast<const std::byte*>(first) + line * kLineBytes);
    });
  }

  JM_INLINE void advance(Upcoming& upcoming) const {
#pragma nounroll
    for (Index line = 0; line < upcoming.lines_per_step; ++line) {
      prefetch<CacheLevel::l2>(upcoming.next + line * upcoming.line_stride);
    }
    upcoming.next += upcoming.step_stride;
  }

  Tiles tiles_;
};

}  // namespace jm::cpu
