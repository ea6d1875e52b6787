// Kernels: bmg_blocked bmg_large_tile bmg_blocked_row_major bmg_large_tile_row_major
// Kernels: bmg_small_m bmg_portable classic
#include "kernels/xe/peak.hpp"
#include "kernels/xe/pvc_kernels.hpp"
#include "tile/native.hpp"

using Tiles = jm::NativeTiles<jm::Bmg>;
template <class T>
using Peak = jm::xe::TilePeak<Tiles, T>;

JM_EXPORT_KERNELS(JM_PVC_KERNELS(Tiles), Peak<jm::bf16>, Peak<jm::fp16>, Peak<jm::int8>,
                  Peak<jm::tf32>)
