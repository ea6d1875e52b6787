// Kernels: amx_blocked_lowbit amx_skinny_lowbit
#include "arch/amx.hpp"
#include "kernels/cpu/amx_micro.hpp"
#include "kernels/lowbit/cpu_blocked.hpp"
#include "tile/emulated.hpp"

using Tiles = jm::EmulatedTiles<jm::Amx>;
using Blocked = jm::lowbit::BlockedGemm<jm::cpu::AmxMicro<Tiles, jm::bf16>>;
using Skinny = jm::lowbit::BlockedGemm<jm::cpu::AmxMicro<Tiles, jm::bf16, 1, 2>>;

JM_EXPORT_KERNELS(JM_FOR_ALL_ACTIVATIONS(Blocked), JM_FOR_ALL_ACTIVATIONS(Skinny))
