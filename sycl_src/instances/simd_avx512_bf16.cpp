// Kernels: simd_avx512_bf16
#include "kernels/cpu/blocked.hpp"
#include "kernels/cpu/peak.hpp"
#include "kernels/cpu/simd_micro.hpp"

using namespace jm::cpu;

JM_EXPORT_KERNELS(BlockedGemm<SimdMicro<Avx512Bf16, jm::bf16>>,
                  Peak<VectorProbe<Avx512Bf16, jm::bf16>>)
