// Kernels: lowbit_blocked lowbit_skinny
#include "arch/bmg.hpp"
#include "arch/dg2.hpp"
#include "kernels/lowbit_gpu/kernels.hpp"
#include "tile/native.hpp"

using namespace jm;

JM_EXPORT_KERNELS(JM_LOWBIT_KERNELS(NativeTiles<Pvc>, Pvc),
                  JM_LOWBIT_KERNELS(NativeTiles<Pvc>, Bmg),
                  JM_LOWBIT_KERNELS(NativeTiles<Dg2>, Dg2))
