// Kernels: amx_blocked amx_skinny classic
#include "arch/amx.hpp"

#include "kernels/classic.hpp"
#include "kernels/cpu/amx_micro.hpp"
#include "kernels/cpu/blocked.hpp"
#include "tile/emulated.hpp"

template <class T>
using Blocked = jm::cpu::BlockedGemm<jm::cpu::AmxMicro<jm::EmulatedTiles<jm::Amx>, T>>;
template <class T>
using Skinny = jm::cpu::BlockedGemm<jm::cpu::AmxMicro<jm::EmulatedTiles<jm::Amx>, T, 1, 2>>;

JM_EXPORT_KERNELS(Blocked<jm::bf16>, Blocked<jm::fp16>, Blocked<jm::int8>, Skinny<jm::bf16>,
                  Skinny<jm::fp16>, Skinny<jm::int8>,
                  jm::Classic<jm::EmulatedTiles<jm::AmxInLanes>>)
