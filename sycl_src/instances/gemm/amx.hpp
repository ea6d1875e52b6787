// GEMM on AMX.
#pragma once

#include "arch/amx.hpp"
#include "kernels/common/cpu/amx_micro.hpp"
#include "kernels/gemm/classic.hpp"
#include "kernels/gemm/cpu/blocked.hpp"
#include "kernels/peak/cpu.hpp"

namespace jm::instances {

template <class Tiles, class T>
using AmxGemmOf = KernelList<cpu::BlockedGemm<cpu::AmxMicro<Tiles, T>>,        //
                             cpu::BlockedGemm<cpu::AmxMicro<Tiles, T, 1, 2>>,  //
                             peak::Peak<peak::AmxProbe<Tiles, T>>>;

template <class Tiles>
using AmxGemm = KernelList<AmxGemmOf<Tiles, bf16>,  //
                           AmxGemmOf<Tiles, fp16>,  //
                           AmxGemmOf<Tiles, int8>,  //
                           Classic<typename Tiles::template For<AmxInLanes>>>;

}  // namespace jm::instances
