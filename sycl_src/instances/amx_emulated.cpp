// Kernels: amx_blocked
#include "arch/amx.hpp"

#include "kernels/cpu/amx_micro.hpp"
#include "kernels/cpu/blocked.hpp"
#include "tile/emulated.hpp"

template <class T>
using Blocked = jm::cpu::BlockedGemm<jm::cpu::AmxMicro<jm::EmulatedTiles<jm::Amx>, T>>;

JM_EXPORT_KERNELS(Blocked<jm::bf16>, Blocked<jm::fp16>, Blocked<jm::int8>)
