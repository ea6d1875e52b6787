// Grouped GEMM on CPUs.
#pragma once

#include "kernels/common/cpu/amx_micro.hpp"
#include "kernels/common/cpu/simd_micro.hpp"
#include "kernels/grouped/cpu.hpp"

namespace jm::instances {

// AVX-512 gets four rows, since most groups would leave GEMM's twelve half empty.
using SimdGrouped =
    KernelList<grouped::OnCpu<cpu::SimdMicro<cpu::Avx2, bf16>>,
               grouped::OnCpu<cpu::SimdMicro<cpu::Resized<cpu::Avx512, Shape{4, 64}>, bf16>>>;

using DotProductGrouped =
    grouped::OnCpu<cpu::SimdMicro<cpu::Resized<cpu::Avx512Bf16, Shape{4, 64}>, bf16>>;

template <class Tiles>
using AmxGrouped = grouped::OnCpu<cpu::AmxMicro<Tiles, bf16>>;

}  // namespace jm::instances
