// Kernels: simd_avx512
#include "kernels/cpu/blocked.hpp"
#include "kernels/cpu/peak.hpp"
#include "kernels/cpu/simd_micro.hpp"

template <class T>
using Blocked = jm::cpu::BlockedGemm<jm::cpu::SimdMicro<jm::cpu::Avx512, T>>;

JM_EXPORT_KERNELS(Blocked<jm::bf16>, Blocked<jm::fp16>, Blocked<float>, Blocked<jm::int8>,
                  jm::cpu::Peak<jm::cpu::VectorProbe<jm::cpu::Avx512>>)
