// Kernels: cdna_portable
#include "kernels/xe/cdna_kernels.hpp"
#include "tile/native.hpp"

JM_EXPORT_KERNELS(JM_CDNA_KERNELS(jm::NativeTiles<jm::Cdna>))
