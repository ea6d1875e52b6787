// Kernels: attention_avx2 attention_avx512 attention_amx attention_local
#include "arch/amx.hpp"
#include "arch/bmg.hpp"
#include "arch/dg2.hpp"
#include "kernels/attention/cpu.hpp"
#include "kernels/attention/local.hpp"
#include "kernels/cpu/amx_micro.hpp"
#include "kernels/cpu/simd_micro.hpp"
#include "tile/native.hpp"

using namespace jm;
using attention::LocalScores, attention::OnCpu;

template <class T>
using Avx2 = OnCpu<cpu::SimdMicro<cpu::Avx2, T>>;
// Eight rows, which divide the head sizes as GEMM's twelve do not.
template <class T>
using Avx512 = OnCpu<cpu::SimdMicro<cpu::Resized<cpu::Avx512, Shape{8, 32}>, T>>;

JM_EXPORT_KERNELS(Avx2<bf16>, Avx2<fp16>, Avx2<float>, Avx512<bf16>, Avx512<fp16>, Avx512<float>,
                  OnCpu<cpu::AmxMicro<NativeTiles<Amx>, bf16>>, LocalScores<NativeTiles<Pvc>>,
                  LocalScores<NativeTiles<Bmg>>, LocalScores<NativeTiles<Dg2>>)
