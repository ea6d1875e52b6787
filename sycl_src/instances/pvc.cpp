// Kernels: pvc_blocked pvc_large_tile pvc_blocked_row_major pvc_large_tile_row_major
// Kernels: pvc_small_m pvc_portable classic
// Kernels: ladder1_scalar ladder2_tile ladder3_registers ladder4_local ladder5_double_buffer
#include "kernels/ladder/portable.hpp"
#include "kernels/xe/peak.hpp"
#include "kernels/xe/pvc_kernels.hpp"
#include "tile/native.hpp"

using Tiles = jm::NativeTiles<jm::Pvc>;
template <class T>
using Peak = jm::xe::TilePeak<Tiles, T>;
using Ladder = jm::ladder::Portable<Tiles>;

JM_EXPORT_KERNELS(JM_PVC_KERNELS(Tiles), Peak<jm::bf16>, Peak<jm::fp16>, Peak<jm::int8>,
                  Peak<jm::tf32>, Ladder::Rung1, Ladder::Rung2, Ladder::Rung3, Ladder::Rung4,
                  Ladder::Rung5)
