// Kernels: simd_skinny
#include "kernels/cpu/blocked.hpp"
#include "kernels/cpu/simd_micro.hpp"

template <class T>
using Blocked = jm::cpu::BlockedGemm<jm::cpu::SimdMicro<jm::cpu::Skinny, T>>;

JM_EXPORT_KERNELS(Blocked<jm::bf16>, Blocked<jm::fp16>, Blocked<jm::int8>)
