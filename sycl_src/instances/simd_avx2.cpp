// Kernels: simd_avx2 simd_skinny
#include "kernels/cpu/blocked.hpp"
#include "kernels/cpu/peak.hpp"
#include "kernels/cpu/simd_micro.hpp"

template <class T>
using Blocked = jm::cpu::BlockedGemm<jm::cpu::SimdMicro<jm::cpu::Avx2, T>>;
template <class T>
using Skinny = jm::cpu::BlockedGemm<jm::cpu::SimdMicro<jm::cpu::Skinny, T>>;

JM_EXPORT_KERNELS(Blocked<jm::bf16>, Blocked<jm::fp16>, Blocked<float>, Blocked<jm::int8>,
                  jm::cpu::Peak<jm::cpu::VectorProbe<jm::cpu::Avx2>>,
                  jm::cpu::Peak<jm::cpu::MemoryProbe<jm::cpu::Avx2>>, Skinny<jm::bf16>,
                  Skinny<jm::fp16>, Skinny<jm::int8>)
