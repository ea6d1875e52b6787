// Attention's two products as wgmma, on accumulators that are floats.
//
// The weights come from registers. A lane gives four words for each instruction: the upper row's
// and the lower row's from the first 16 bytes of K, and the same from the next 16. The queries
// could too, but CUDA 12.8 and 13.0 may overwrite such an operand if it is set outside its loop.
#pragma once

#include "kernels/attention/nvidia/arithmetic.hpp"
#include "ptx/wgmma.hpp"

namespace jm::attention::hopper {

using namespace ptx;

template <class T, int count, int width = 2 * count>
JM_INLINE void start_scoring(float (&acc)[count], std::uint64_t a, std::uint64_t b, bool add) {
  static_assert(width == 64 || width == 128, "a step, or in FP8 half of one");
  if constexpr (std::is_same_v<T, bf16>) {
    JM_WGMMA_OF_WIDTH("k16.f32.bf16.bf16", ", 1, 1, 0, 0")
  } else {
    JM_WGMMA_OF_WIDTH("k32.f32.e4m3.e4m3", ", 1, 1")
  }
}

// clang-format off
#define JM_NAMES_36 JM_NAMES_32 ", %32, %33, %34, %35"
#define JM_NAMES_68 JM_NAMES_64 ", %64, %65, %66, %67"
#define JM_ACC_36 JM_ACC_32, JM_FOUR(32)
#define JM_ACC_68 JM_ACC_64, JM_FOUR(64)

#define JM_WEIGH(COUNT, TYPES, OPTIONS)                                                     \
  if constexpr (count == COUNT) {                                                           \
    JM_PTX("{ .reg .pred p; setp.ne.b32 p, %[add], 0;\n"                                    \
           "wgmma.mma_async.sync.aligned.m64n%[width]" TYPES " {" JM_NAMES_##COUNT "},"     \
           " {%[a0], %[a1], %[a2], %[a3]}, %[b], p" OPTIONS "; }"                           \
           : JM_ACC_##COUNT                                                                \
           : [a0] "r"(a[0]), [a1] "r"(a[1]), [a2] "r"(a[2]), [a3] "r"(a[3]), [b] "l"(b),    \
             [add] "r"(int(add)), [width] "n"(2 * count));                                  \
  }
// clang-format on

// The last option has wgmma transpose B, so that bf16 values are read as they lie.
template <class T, int count>
JM_INLINE void start_weighing(float (&acc)[count], const std::uint32_t* a, std::uint64_t b,
                              bool add) {
  if constexpr (std::is_same_v<T, bf16>) {
    static_assert(count == 32 || count == 64, "spell this width out below");
    JM_WEIGH(32, "k16.f32.bf16.bf16", ", 1, 1, 1")
    JM_WEIGH(64, "k16.f32.bf16.bf16", ", 1, 1, 1")
  } else {
    static_assert(count == 36 || count == 68, "spell this width out below");
    JM_WEIGH(36, "k32.f32.e4m3.e4m3", ", 1, 1")
    JM_WEIGH(68, "k32.f32.e4m3.e4m3", ", 1, 1")
  }
}

// Keeps the compiler from moving a use of these registers across this point.
template <class... Values, int... counts>
JM_INLINE void pin(Values (&... arrays)[counts]) {
  (for_each<counts>([&](int i) JM_LAMBDA { arrays[i] = opaque(arrays[i]); }), ...);
}

// Calls start(0) to start(count - 1), whose products then run in the background.
template <int count, class Start>
JM_INLINE void start_group(Start start) {
  JM_PTX("wgmma.fence.sync.aligned;" :: : "memory");
  for_each<count>(start);
  JM_PTX("wgmma.commit_group.sync.aligned;" :: : "memory");
}

// Waits until at most `unfinished` of the latest groups are left. The others wrote those arrays.
template <int unfinished = 0, class... Arrays>
JM_INLINE void finish_products(Arrays&... acc) {
  wait_for_products<unfinished>();
  pin(acc...);
}

}  // namespace jm::attention::hopper
