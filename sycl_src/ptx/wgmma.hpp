// wgmma: a warp-group multiplies 64 rows by `width` columns, straight from shared memory.
//
// Both operands lie as rows of 128 bytes of K, in the 128-byte swizzle: word w of row r is at
// word w ^ (r % 8). One instruction takes 32 of those bytes. It runs in the background, and the
// accumulators may not be touched until wait_for_products() has seen it end.
#pragma once

#include "ptx/synchronise.hpp"

namespace jm::ptx {

constexpr int kRowBytes = 128, kInstructionBytes = 32, kInstructionRows = 64;
constexpr int kWarpRows = kInstructionRows * kWarp / kWarpGroup;  // of the accumulator
constexpr int kSharedBytes = 227 * 1024;  // the most that a work-group can have on Hopper

// Three or four warp-groups share a multiprocessor's registers, which move in eights.
constexpr int consumer_registers_beside(int producer_registers, int consumers) {
  constexpr int kRegistersPerThread = 65536 / kWarpGroup;
  return (kRegistersPerThread - producer_registers) / consumers / 8 * 8;
}

constexpr const char* kFp8Caveat = "the accumulator keeps 14 bits";

// FP8 is compiled once, as e4m3, and told the real types at run time.
template <class T>
using CompiledAs = std::conditional_t<is_fp8<T>, e4m3, T>;
struct Fp8Types {
  Type a, b;
};

// A lane's share of the accumulators. Each run of four is two neighbours in row lane / 4 of its warp's
// sixteen and the two that lie eight rows below, from column 8 * run + 2 * (lane % 4).
template <int width>
using Accumulators = std::uint32_t[width / 2];

// An operand, as the half of its descriptor that varies.
struct Rows {
  std::uint32_t low;

  JM_INLINE static Rows at(LocalAddress first) {
    constexpr std::uint32_t kAddressMask = 0x3ffff, kUnusedLeadingOffset = 1 << 16;
    return {kUnusedLeadingOffset | (first & kAddressMask) / 16};
  }
  JM_INLINE Rows after(unsigned bytes) const { return {low + bytes / 16}; }

  JM_INLINE std::uint64_t descriptor() const {
    constexpr std::uint32_t kSwizzle128 = 1 << 30, kEightRowsApart = 8 * kRowBytes / 16;
    std::uint64_t both = 0;
    JM_PURE_PTX("mov.b64 %0, {%1, %2};" : "=l"(both) : "r"(low),
                "r"(kSwizzle128 | kEightRowsApart));
    return both;
  }
};

// An asm statement must spell out each of its registers.
// clang-format off
#define JM_NAMES_16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define JM_NAMES_20 JM_NAMES_16 ", %16, %17, %18, %19"
#define JM_NAMES_32 JM_NAMES_20 ", %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define JM_NAMES_48 JM_NAMES_32 \
  ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define JM_NAMES_64 JM_NAMES_48 \
  ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define JM_NAMES_88 JM_NAMES_64 \
  ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81, " \
  "%82, %83, %84, %85, %86, %87"
#define JM_NAMES_96 JM_NAMES_88 ", %88, %89, %90, %91, %92, %93, %94, %95"
#define JM_NAMES_128 JM_NAMES_96 \
  ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, " \
  "%111, %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, " \
  "%126, %127"
#define JM_FOUR(i) "+r"(acc[i]), "+r"(acc[i + 1]), "+r"(acc[i + 2]), "+r"(acc[i + 3])
#define JM_EIGHT(i) JM_FOUR(i), JM_FOUR(i + 4)
#define JM_ACC_16 JM_EIGHT(0), JM_EIGHT(8)
#define JM_ACC_20 JM_ACC_16, JM_FOUR(16)
#define JM_ACC_32 JM_ACC_16, JM_EIGHT(16), JM_EIGHT(24)
#define JM_ACC_48 JM_ACC_32, JM_EIGHT(32), JM_EIGHT(40)
#define JM_ACC_64 JM_ACC_48, JM_EIGHT(48), JM_EIGHT(56)
#define JM_ACC_88 JM_ACC_64, JM_EIGHT(64), JM_EIGHT(72), JM_EIGHT(80)
#define JM_ACC_96 JM_ACC_88, JM_EIGHT(88)
#define JM_ACC_128 JM_ACC_96, JM_EIGHT(96), JM_EIGHT(104), JM_EIGHT(112), JM_EIGHT(120)

#define JM_WGMMA(COUNT, TYPES, OPTIONS)                                                      \
  JM_PTX("{ .reg .pred p; setp.ne.b32 p, %[add], 0;\n"                                       \
         "wgmma.mma_async.sync.aligned.m64n%[width]" TYPES " {" JM_NAMES_##COUNT "},"        \
         " %[a], %[b], p" OPTIONS "; }"                                                      \
         : JM_ACC_##COUNT : [a] "l"(a), [b] "l"(b), [add] "r"(int(add)), [width] "n"(width))
#define JM_WGMMA_OF_WIDTH(TYPES, OPTIONS)                         \
  if constexpr (width == 32) JM_WGMMA(16, TYPES, OPTIONS);        \
  else if constexpr (width == 40) JM_WGMMA(20, TYPES, OPTIONS);   \
  else if constexpr (width == 64) JM_WGMMA(32, TYPES, OPTIONS);   \
  else if constexpr (width == 96) JM_WGMMA(48, TYPES, OPTIONS);   \
  else if constexpr (width == 128) JM_WGMMA(64, TYPES, OPTIONS);  \
  else if constexpr (width == 176) JM_WGMMA(88, TYPES, OPTIONS);  \
  else if constexpr (width == 192) JM_WGMMA(96, TYPES, OPTIONS);  \
  else if constexpr (width == 256) JM_WGMMA(128, TYPES, OPTIONS); \
  else static_assert(width < 0, "spell this width's registers out above");
// clang-format on

// acc = a * b, or with `add` acc += a * b. Only in FP8 may B's type differ from A's.
template <class T, int width, class B>
JM_INLINE void start_product(Accumulators<width>& acc, std::uint64_t a, std::uint64_t b, bool add) {
  if constexpr (std::is_same_v<T, bf16>) {
    JM_WGMMA_OF_WIDTH("k16.f32.bf16.bf16", ", 1, 1, 0, 0")
  } else if constexpr (std::is_same_v<T, fp16>) {
    JM_WGMMA_OF_WIDTH("k16.f32.f16.f16", ", 1, 1, 0, 0")
  } else if constexpr (std::is_same_v<T, tf32>) {
    JM_WGMMA_OF_WIDTH("k8.f32.tf32.tf32", ", 1, 1")
  } else if constexpr (std::is_same_v<T, e4m3> && std::is_same_v<B, e4m3>) {
    JM_WGMMA_OF_WIDTH("k32.f32.e4m3.e4m3", ", 1, 1")
  } else if constexpr (std::is_same_v<T, e4m3>) {
    JM_WGMMA_OF_WIDTH("k32.f32.e4m3.e5m2", ", 1, 1")
  } else if constexpr (std::is_same_v<B, e4m3>) {
    JM_WGMMA_OF_WIDTH("k32.f32.e5m2.e4m3", ", 1, 1")
  } else if constexpr (std::is_same_v<T, e5m2>) {
    JM_WGMMA_OF_WIDTH("k32.f32.e5m2.e5m2", ", 1, 1")
  } else {
    static_assert(std::is_same_v<T, int8>, "wgmma has no such type");
    JM_WGMMA_OF_WIDTH("k32.s32.s8.s8", "")
  }
}

// Starts the product of that many bytes of K, as one group of instructions. Beyond a row's 128 bytes
// an operand goes on in another slice of rows. B's slices lie one after another.
template <class T, int width, class B = T, int bytes = kRowBytes>
JM_INLINE void start_products(Accumulators<width>& acc, Rows a, Rows b, bool add,
                              int a_slice_bytes = 0) {
  JM_PTX("wgmma.fence.sync.aligned;" :: : "memory");
  unrolled<bytes / kInstructionBytes>([&](int i) JM_LAMBDA {
    const int slice = i * kInstructionBytes / kRowBytes, along = i * kInstructionBytes % kRowBytes;
    start_product<T, width, B>(acc, a.after(slice * a_slice_bytes + along).descriptor(),
                               b.after(slice * width * kRowBytes + along).descriptor(),
                               add || i > 0);
  });
  JM_PTX("wgmma.commit_group.sync.aligned;" :: : "memory");
}

// Calls body(A{}, B{}) with the operands' types.
template <class T, class Body>
JM_INLINE void with_operand_types(Fp8Types fp8, Body body) {
  if constexpr (!is_fp8<T>) {
    body(T{}, T{});
  } else {
    const auto with_b = [&](auto a) JM_LAMBDA {
      if (fp8.b == Type::e4m3) return body(a, e4m3{});
      body(a, e5m2{});
    };
    if (fp8.a == Type::e4m3) return with_b(e4m3{});
    with_b(e5m2{});
  }
}

// Waits until at most `unfinished` of the latest groups are left.
template <int unfinished>
JM_INLINE void wait_for_products() {
  JM_PTX("wgmma.wait_group.sync.aligned %0;" ::"n"(unfinished) : "memory");
}

// Waits for all groups, and keeps the compiler from reading the accumulators any earlier.
template <int count>
JM_INLINE void wait_for_accumulators(std::uint32_t (&acc)[count]) {
  wait_for_products<0>();
  unrolled<count>([&](int i) JM_LAMBDA { acc[i] = opaque(acc[i]); });
}

}  // namespace jm::ptx
