// Kernels: lowbit_blocked lowbit_skinny lowbit_skinny_ptx
#include "kernels/lowbit_gpu/kernels.hpp"
#include "kernels/lowbit_gpu/skinny_ptx.hpp"

JM_EXPORT_KERNELS(JM_LOWBIT_KERNELS(jm::NativeTiles<jm::Nvidia>, jm::Nvidia),
                  JM_FOR_EACH_A(jm::lowbit::gpu::SkinnyPtx))
