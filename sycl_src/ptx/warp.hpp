// Inline PTX, and what it lets a lane say to its warp and to the compiler.
#pragma once

#include "core/types.hpp"

// The host pass parses kernels too, and does not know PTX's operand constraints.
#ifdef __SYCL_DEVICE_ONLY__
#define JM_PTX(...) asm volatile(__VA_ARGS__)
#define JM_PURE_PTX(...) asm(__VA_ARGS__)
#else
#define JM_PTX(...)
#define JM_PURE_PTX(...)
#endif

namespace jm::ptx {

constexpr int kWarp = 32, kWarpGroup = 4 * kWarp;

// True in one lane of the warp. The assembler knows that, and gives that lane uniform registers.
JM_INLINE bool elect_one() {
  int elected = 0;
  JM_PTX("{ .reg .pred p; elect.sync _|p, -1; selp.b32 %0, 1, 0, p; }" : "=r"(elected));
  return elected;
}

// Read anew at each call, so that nothing derived from it is kept in a register.
JM_INLINE unsigned lane() {
  unsigned id = 0;
  JM_PTX("mov.u32 %0, %%laneid;" : "=r"(id));
  return id;
}

JM_INLINE bool in_any_lane(bool holds) {
  int any = holds;
  JM_PTX(
      "{ .reg .pred p; setp.ne.b32 p, %0, 0; vote.sync.any.pred p, p, -1;\n"
      "selp.b32 %0, 1, 0, p; }" : "+r"(any));
  return any;
}

// The value of the lane whose number differs from this one's in that bit.
JM_INLINE float from_partner(float value, int bit) {
  JM_PTX("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+f"(value) : "r"(bit));
  return value;
}

// A constant that not even the assembler knows, and so keeps in a register.
JM_INLINE std::uint32_t unknown(std::uint32_t value) {
  std::uint32_t below_2_31 = 0;
  JM_PURE_PTX("mov.u32 %0, %%dynamic_smem_size;" : "=r"(below_2_31));
  return value + (below_2_31 >> 31);
}

// Lane 0's value. The assembler then knows that it is uniform, and spends no register on it.
JM_INLINE int uniform(int value) {
  JM_PTX("shfl.sync.idx.b32 %0, %0, 0, 31, -1;" : "+r"(value));
  return value;
}

// Hides a value from the optimiser, which then cannot use it any earlier.
template <class Value>
JM_INLINE Value opaque(Value value) {
  JM_PTX("" : "+r"(value)::"memory");
  return value;
}

// A warp-group gives registers up, or takes those that another gave up.
template <int count>
JM_INLINE void shrink_registers() {
  JM_PTX("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(count));
}
template <int count>
JM_INLINE void grow_registers() {
  JM_PTX("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(count));
}

}  // namespace jm::ptx
