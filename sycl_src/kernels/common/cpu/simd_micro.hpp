// The vector micro-kernel: a block of accumulators stays in registers while A is broadcast against B.
#pragma once

#include "core/plan.hpp"
#include "core/vector.hpp"
#include "kernels/common/cpu/dot_pairs.hpp"
#include "kernels/common/cpu/micro.hpp"

namespace jm::cpu {

// 12 of 16 registers hold accumulators. B is widened when it is packed, so the loop is loads and
// multiply-adds alone.
struct Avx2 {
  static constexpr const char *family = "avx2", *name = "simd_avx2";
  static constexpr const char* summary =
      "6x16 accumulators in vector registers, over packed strips";
  static constexpr int rows = 6, vectors = 1, unroll = 16;
  static constexpr bool widen_b_ahead = true;
  static constexpr Shape largest_block{192, 512, 512};
};

// 24 of 32 registers hold accumulators. Unrolled further along K, the loop has its loads of A hoisted and
// spilled.
struct Avx512 {
  static constexpr const char *family = "avx512", *name = "simd_avx512";
  static constexpr const char* summary =
      "12x32 accumulators in AVX-512 registers, over packed strips";
  static constexpr int rows = 12, vectors = 2, unroll = 4;
  static constexpr bool widen_b_ahead = true;
  static constexpr Shape largest_block{192, 512, 512};
};

// The same block, with both operands left as bf16: a lane takes two steps of K at once.
struct Avx512Bf16 : Avx512 {
  static constexpr const char *family = "avx512_bf16", *name = "simd_avx512_bf16";
  static constexpr const char* summary = "the same with AVX512-BF16's dot products";
  static constexpr bool widen_b_ahead = false;
  static constexpr Shape largest_block{132, 512, 2048};
};

// With few rows the time goes into reading B, so it stays as narrow as it came.
struct Skinny {
  static constexpr const char *family = "avx2", *name = "simd_skinny";
  static constexpr const char* summary =
      "for a few rows: B is widened in registers as it streams by";
  static constexpr int rows = 4, vectors = 1, unroll = 16;
  static constexpr bool widen_b_ahead = false;
  static constexpr Shape largest_block{16, 256, 2048};
};

// Twelve rows of dot products would take longer than B does to arrive.
struct SkinnyBf16 : Avx512Bf16 {
  static constexpr const char* name = "simd_skinny_bf16";
  static constexpr const char* summary = "for a few rows: 4x32 accumulators of dot products";
  static constexpr int rows = 4;
  static constexpr Shape largest_block{16, 512, 16384};
};

template <class Config, Shape block>
struct Resized : Config {
  static constexpr int rows = block.m, vectors = block.n / kLanes;
};

template <class Config, class T>
class SimdMicro {
  static constexpr bool in_pairs = std::is_base_of_v<Avx512Bf16, Config>;

 public:
  using Element = T;
  using Accumulator = AccumulatorOf<T>;
  using PackedA = std::conditional_t<in_pairs, T, Accumulator>;
  using PackedB = std::conditional_t<Config::widen_b_ahead, Accumulator, T>;
  using Task = MicroTask<PackedA, PackedB, Accumulator>;
  static constexpr int b_group = in_pairs ? 2 : 1;
  static constexpr Shape step{Config::rows, Config::vectors * kLanes, kLanes};
  template <Shape block>
  using WithStep = SimdMicro<Resized<Config, block>, T>;
  static constexpr Shape largest_block = Config::largest_block;
  // It gains 3% with AVX2's block. The others leave their linear reads to the hardware.
  static constexpr bool has_prefetch = std::is_base_of_v<Avx2, Config>;
  static constexpr bool is_matrix_unit = false;
  static constexpr double cycles_per_step = step.m * step.n * step.k / (2.0 * kLanes);

  static KernelInfo describe() {
    return {.name = Config::name,
            .summary = Config::summary,
            .family = Config::family,
            .engine = "simd"};
  }

  JM_INLINE SimdMicro(Item, EmulatorState*, Span /*local*/) {}

  // The strip must be packed.
  JM_INLINE void multiply(Task task) const {
    // SYCL's prefetch is a function call here, so it comes before the accumulators are in registers.
    if constexpr (has_prefetch) {
      prefetch_all(task.next_a, task.steps);
      prefetch_all(task.next_b, task.steps);
    }
    Vector<Accumulator> acc[Config::rows][Config::vectors];
    for_accumulators([&](int i, int j) JM_LAMBDA {
      acc[i][j] = task.initial ? load_widened(task.initial + i * step.n + j * kLanes) : 0;
    });
    const PackedA* a = task.a.first;
    Index steps_left = task.steps;
    do {
#pragma unroll Config::unroll
      for (int k = 0; k < step.k; k += b_group) {
        for_accumulators([&](int i, int j) JM_LAMBDA {
          add_product(acc[i][j], a + i * step.k + k, task.b + k * step.n + j * kLanes * b_group);
        });
      }
      a += step.m * step.k;
      task.b += step.k * step.n;
    } while (--steps_left > 0);
    for_accumulators([&](int i, int j) JM_LAMBDA {
      store_vector(task.result + i * task.result_stride + j * kLanes, acc[i][j]);
    });
  }

 private:
  JM_INLINE static void prefetch_all(Upcoming upcoming, Index steps) {
    const bool is_one_run = upcoming.line_stride == kLineBytes;
    const Index runs = is_one_run ? upcoming.lines_per_step > 0 : upcoming.lines_per_step;
    for (Index run = 0; run < runs; ++run) {
      in_global(upcoming.next + run * upcoming.line_stride).prefetch(steps * upcoming.step_stride);
    }
  }

  template <class Visit>
  JM_INLINE static void for_accumulators(Visit visit) {
    unrolled<Config::rows * Config::vectors>(
        [&](int index) JM_LAMBDA { visit(index / Config::vectors, index % Config::vectors); });
  }

  JM_INLINE static void add_product(Vector<Accumulator>& acc, const PackedA* a, const PackedB* b) {
    if constexpr (in_pairs) {
      acc = add_dot_of_pairs(acc, load_vector<std::uint32_t>(a), load_vector<Pairs>(b));
    } else {
      acc += *a * load_widened(b);
    }
  }
};

}  // namespace jm::cpu
