// Kernels: dg2_blocked dg2_local classic
#include "kernels/xe/dg2_kernels.hpp"
#include "kernels/xe/peak.hpp"
#include "tile/native.hpp"

using Tiles = jm::NativeTiles<jm::Dg2>;
template <class T>
using Peak = jm::xe::TilePeak<Tiles, T>;

JM_EXPORT_KERNELS(JM_DG2_KERNELS(Tiles), Peak<jm::bf16>, Peak<jm::fp16>, Peak<jm::int8>)
