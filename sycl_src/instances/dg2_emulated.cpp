// Kernels: dg2_blocked dg2_local classic
// Kernels: ladder1_scalar ladder2_tile ladder3_registers ladder4_local ladder5_double_buffer
#include "kernels/ladder/portable.hpp"
#include "kernels/xe/dg2_kernels.hpp"
#include "tile/emulated.hpp"

using Tiles = jm::EmulatedTiles<jm::Dg2>;
using Ladder = jm::ladder::Portable<Tiles>;

JM_EXPORT_KERNELS(JM_DG2_KERNELS(Tiles), Ladder::Rung1, Ladder::Rung2, Ladder::Rung3, Ladder::Rung4,
                  Ladder::Rung5)
