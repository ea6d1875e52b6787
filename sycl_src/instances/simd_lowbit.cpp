// Kernels: simd_avx2_lowbit simd_avx512_lowbit simd_row_lowbit
#include "kernels/cpu/simd_micro.hpp"
#include "kernels/lowbit/cpu_blocked.hpp"
#include "kernels/lowbit/cpu_row.hpp"

template <class Config>
using Blocked = jm::lowbit::BlockedGemm<jm::cpu::SimdMicro<Config, float>>;

JM_EXPORT_KERNELS(JM_FOR_ALL_ACTIVATIONS(Blocked<jm::cpu::Avx2>),
                  JM_FOR_ALL_ACTIVATIONS(Blocked<jm::cpu::Avx512>),
                  JM_FOR_ALL_ACTIVATIONS(jm::lowbit::RowGemm))
