// Kernels: amx_blocked amx_skinny classic
#include "arch/amx.hpp"

#include "kernels/classic.hpp"
#include "kernels/cpu/amx_micro.hpp"
#include "kernels/cpu/blocked.hpp"
#include "kernels/cpu/peak.hpp"
#include "tile/native.hpp"

template <class T>
using Blocked = jm::cpu::BlockedGemm<jm::cpu::AmxMicro<jm::NativeTiles<jm::Amx>, T>>;
template <class T>
using Skinny = jm::cpu::BlockedGemm<jm::cpu::AmxMicro<jm::NativeTiles<jm::Amx>, T, 1, 2>>;

template <class T>
using Peak = jm::cpu::Peak<jm::cpu::MatrixProbe<jm::NativeTiles<jm::Amx>, T>>;

JM_EXPORT_KERNELS(Blocked<jm::bf16>, Blocked<jm::fp16>, Blocked<jm::int8>, Skinny<jm::bf16>,
                  Skinny<jm::fp16>, Skinny<jm::int8>, Peak<jm::bf16>, Peak<jm::fp16>,
                  Peak<jm::int8>, jm::Classic<jm::NativeTiles<jm::AmxInLanes>>)
