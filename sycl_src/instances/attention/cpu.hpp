// Attention on CPUs.
#pragma once

#include "kernels/attention/cpu/decode.hpp"
#include "kernels/attention/cpu/kernel.hpp"
#include "kernels/common/cpu/amx_micro.hpp"
#include "kernels/common/cpu/simd_micro.hpp"

namespace jm::instances {

template <class Isa>
using SimdAttentionOn = KernelList<attention::OnCpu<cpu::SimdMicro<Isa, bf16>>,  //
                                   attention::OnCpu<cpu::SimdMicro<Isa, fp16>>,  //
                                   attention::OnCpu<cpu::SimdMicro<Isa, float>>>;

// AVX-512 gets eight rows, which divide the head sizes as GEMM's twelve do not.
using SimdAttention = KernelList<SimdAttentionOn<cpu::Avx2>,                                //
                                 SimdAttentionOn<cpu::Resized<cpu::Avx512, Shape{8, 32}>>,  //
                                 attention::DecodeOnCpu<bf16>, attention::DecodeOnCpu<fp16>,
                                 attention::DecodeOnCpu<float>>;

template <class Tiles>
using AmxAttention = attention::OnCpu<cpu::AmxMicro<Tiles, bf16>>;

}  // namespace jm::instances
