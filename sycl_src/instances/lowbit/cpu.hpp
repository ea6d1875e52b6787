// Low-bit GEMM on CPUs.
#pragma once

#include "kernels/common/cpu/amx_micro.hpp"
#include "kernels/common/cpu/simd_micro.hpp"
#include "kernels/lowbit/cpu/blocked.hpp"
#include "kernels/lowbit/cpu/q8_1.hpp"
#include "kernels/lowbit/cpu/row.hpp"

namespace jm::instances {

template <class Micro>
using LowBitAround = lowbit::ForEachA<lowbit::BlockedGemm<Micro>>;

using SimdLowBit = KernelList<LowBitAround<cpu::SimdMicro<cpu::Avx2, float>>,    //
                              LowBitAround<cpu::SimdMicro<cpu::Avx512, float>>,  //
                              lowbit::ForEachA<lowbit::RowGemm>,                 //
                              lowbit::q8_1::OnCpu<cpu::SimdMicro<cpu::Avx2, float>>>;

template <class Tiles>
using AmxLowBit =
    KernelList<LowBitAround<cpu::AmxMicro<Tiles, bf16>>,        //
               LowBitAround<cpu::AmxMicro<Tiles, bf16, 1, 2>>,  //
               lowbit::q8_1::OnCpu<cpu::AmxMicro<Tiles, int8, 2, 2, Shape{16, 16, lowbit::kStep}>>>;

}  // namespace jm::instances
