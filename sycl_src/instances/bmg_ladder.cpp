// Kernels: ladder1_scalar ladder2_tile ladder3_registers ladder4_local
// Kernels: ladder5_double_buffer
#include "arch/bmg.hpp"
#include "kernels/ladder/portable.hpp"
#include "tile/native.hpp"

using Ladder = jm::ladder::Portable<jm::NativeTiles<jm::Bmg>>;

JM_EXPORT_KERNELS(Ladder::Rung1, Ladder::Rung2, Ladder::Rung3, Ladder::Rung4, Ladder::Rung5)
