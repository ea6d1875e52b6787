// Kernels: dg2_blocked dg2_local classic
#include "kernels/xe/dg2_kernels.hpp"
#include "tile/native.hpp"

JM_EXPORT_KERNELS(JM_DG2_KERNELS(jm::NativeTiles<jm::Dg2>))
