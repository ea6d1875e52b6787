// Kernels: ladder1_scalar ladder2_tile ladder3_registers ladder4_local
// Kernels: ladder5_double_buffer
#include "arch/nvidia.hpp"
#include "kernels/ladder/portable.hpp"
#include "tile/emulated.hpp"

using Ladder = jm::ladder::Portable<jm::EmulatedTiles<jm::Nvidia>>;

JM_EXPORT_KERNELS(Ladder::Rung1, Ladder::Rung2, Ladder::Rung3, Ladder::Rung4, Ladder::Rung5)
