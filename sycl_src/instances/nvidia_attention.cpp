// Kernels: attention_registers_ptx attention_local
#include "kernels/attention/registers/kernel.hpp"

using namespace jm::attention::registers;
using InRegisters =
    Attention<Sizes{.head_size = 64, .warps = 8}, Sizes{.head_size = 128, .warps = 4}>;

JM_EXPORT_KERNELS(InRegisters, InRegisters::Portable)
