#include "kernels/xe/pvc_kernels.hpp"
#include "tile/native.hpp"

JM_EXPORT_KERNELS(JM_PVC_KERNELS(jm::NativeTiles<jm::Pvc>))
