// Kernels: bmg_blocked bmg_large_tile bmg_blocked_row_major bmg_large_tile_row_major
// Kernels: bmg_small_m bmg_portable classic
#include "kernels/xe/pvc_kernels.hpp"
#include "tile/emulated.hpp"

JM_EXPORT_KERNELS(JM_PVC_KERNELS(jm::EmulatedTiles<jm::Bmg>))
