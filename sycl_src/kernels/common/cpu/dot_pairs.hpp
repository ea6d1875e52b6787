// AVX512-BF16's dot product, for which SYCL has no function.
//
// The CPU driver drops inline assembly. But its SPIR-V reader turns an imported "spirv.a_b" into
// "a.b", which can name one of LLVM's intrinsics. The link warns that the function is undefined.
#pragma once

#include "core/vector.hpp"

namespace jm::cpu {

using Pairs = Vector<std::uint32_t>;  // two bf16 in each lane

// Adds both products of a lane's pairs to its sum. Like AMX, it takes denormals for zero.
#ifdef __SYCL_DEVICE_ONLY__
SYCL_EXTERNAL Vector<float> add_dot_of_pairs(Vector<float> acc, Pairs a,
                                             Pairs b) asm("spirv.llvm_x86_avx512bf16_dpbf16ps_512");
#else
inline Vector<float> add_dot_of_pairs(Vector<float>, Pairs, Pairs) { __builtin_trap(); }
#endif

}  // namespace jm::cpu
