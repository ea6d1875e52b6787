#include "kernels/xe/pvc_kernels.hpp"
#include "tile/emulated.hpp"

JM_EXPORT_KERNELS(JM_PVC_KERNELS(jm::EmulatedTiles<jm::Pvc>))
