// Kernels: attention_amx attention_local
#include "arch/amx.hpp"
#include "arch/bmg.hpp"
#include "arch/dg2.hpp"
#include "arch/nvidia.hpp"
#include "kernels/attention/cpu.hpp"
#include "kernels/attention/local.hpp"
#include "kernels/cpu/amx_micro.hpp"
#include "tile/emulated.hpp"

using namespace jm;
template <class Arch>
using Local = attention::LocalScores<EmulatedTiles<Arch>>;

JM_EXPORT_KERNELS(attention::OnCpu<cpu::AmxMicro<EmulatedTiles<Amx>, bf16>>, Local<Pvc>, Local<Bmg>,
                  Local<Dg2>, Local<Nvidia>)
