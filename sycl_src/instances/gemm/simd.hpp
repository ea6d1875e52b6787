// GEMM on the vector unit of any x86 CPU.
#pragma once

#include "kernels/common/cpu/simd_micro.hpp"
#include "kernels/gemm/cpu/blocked.hpp"
#include "kernels/peak/cpu.hpp"

namespace jm::instances {

template <class Isa, class... Types>
using Simd = KernelList<cpu::BlockedGemm<cpu::SimdMicro<Isa, Types>>...>;

using SimdGemm = KernelList<Simd<cpu::Avx2, bf16, fp16, float, int8>,       //
                            Simd<cpu::Avx512, bf16, fp16, float, int8>,     //
                            Simd<cpu::Skinny, bf16, fp16, int8>,            //
                            peak::Peak<peak::CpuVectorProbe<cpu::Avx2>>,    //
                            peak::Peak<peak::CpuVectorProbe<cpu::Avx512>>,  //
                            peak::Peak<peak::CpuMemoryProbe<cpu::Avx2>>,
                            peak::Peak<peak::EmptyProbe<cpu::Avx2>>>;

using DotProductGemm = KernelList<Simd<cpu::Avx512Bf16, bf16>,  //
                                  Simd<cpu::SkinnyBf16, bf16>,  //
                                  peak::Peak<peak::CpuVectorProbe<cpu::Avx512Bf16, bf16>>>;

}  // namespace jm::instances
