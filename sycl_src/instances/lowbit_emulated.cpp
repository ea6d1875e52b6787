// Kernels: lowbit_blocked lowbit_skinny
#include "arch/bmg.hpp"
#include "arch/dg2.hpp"
#include "arch/nvidia.hpp"
#include "kernels/lowbit_gpu/kernels.hpp"
#include "tile/emulated.hpp"

using namespace jm;

JM_EXPORT_KERNELS(JM_LOWBIT_KERNELS(EmulatedTiles<Pvc>, Pvc),
                  JM_LOWBIT_KERNELS(EmulatedTiles<Pvc>, Bmg),
                  JM_LOWBIT_KERNELS(EmulatedTiles<Dg2>, Dg2),
                  JM_LOWBIT_KERNELS(EmulatedTiles<Nvidia>, Nvidia))
