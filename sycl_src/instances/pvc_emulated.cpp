// Kernels: pvc_blocked pvc_large_tile pvc_blocked_row_major pvc_large_tile_row_major
// Kernels: pvc_small_m pvc_portable classic
#include "kernels/xe/pvc_kernels.hpp"
#include "tile/emulated.hpp"

JM_EXPORT_KERNELS(JM_PVC_KERNELS(jm::EmulatedTiles<jm::Pvc>))
