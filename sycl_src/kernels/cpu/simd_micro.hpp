// The vector micro-kernel: a block of sums stays in registers while A is broadcast against B.
// Both operands are widened when they are packed, so the loop is loads and multiply-adds alone.
#pragma once

#include "core/plan.hpp"
#include "core/vector.hpp"
#include "kernels/cpu/micro.hpp"

namespace jm::cpu {

// 12 of 16 registers hold sums.
struct Avx2 {
  static constexpr const char* name = "avx2";
  static constexpr int rows = 6, vectors = 1;
  static constexpr Shape preferred_block{144, 1024, 256};
};

// 24 of 32 registers hold sums.
struct Avx512 {
  static constexpr const char* name = "avx512";
  static constexpr int rows = 12, vectors = 2;
  static constexpr Shape preferred_block{192, 512, 256};
};

template <class Isa, class T>
class SimdMicro {
 public:
  using Element = T;
  using Sum = SumOf<T>;
  using Packed = Sum;
  static constexpr Shape step{Isa::rows, Isa::vectors * kLanes, kLanes};
  static constexpr int b_group = 1;
  static constexpr Shape preferred_block = Isa::preferred_block;

  static KernelInfo describe() {
    return {.name = std::string("simd_") + Isa::name,
            .summary = "register-blocked multiply-adds over packed strips, on the vector unit",
            .family = Isa::name,
            .engine = "simd"};
  }

  JM_INLINE SimdMicro(Item, Watch*) {}

  JM_INLINE void multiply(MicroTask<Sum, Sum> task) const {
    Vector<Sum> sums[Isa::rows][Isa::vectors];
    for_sums([&](int i, int j) JM_LAMBDA { sums[i][j] = row_of(task.initial, i, j); });
    Index steps_left = task.steps;
    do {
#pragma unroll 4
      for (int k = 0; k < step.k; ++k) {
        for_sums([&](int i, int j)
                     JM_LAMBDA { sums[i][j] += task.a[i * step.k + k] * row_of(task.b, k, j); });
      }
      task.a += step.m * step.k;
      task.b += step.k * step.n;
    } while (--steps_left > 0);
    for_sums([&](int i, int j)
                 JM_LAMBDA { store_vector(task.result + i * step.n + j * kLanes, sums[i][j]); });
  }

  // This unit is slow enough for the hardware prefetchers to keep up with its linear reads.
  JM_INLINE void prefetch(const std::byte*) const {}

 private:
  template <class Visit>
  JM_INLINE static void for_sums(Visit visit) {
    unrolled<Isa::rows * Isa::vectors>(
        [&](int index) JM_LAMBDA { visit(index / Isa::vectors, index % Isa::vectors); });
  }

  JM_INLINE static Vector<Sum> row_of(const Sum* block, int row, int vector) {
    return load_vector<Vector<Sum>>(block + row * step.n + vector * kLanes);
  }
};

}  // namespace jm::cpu
