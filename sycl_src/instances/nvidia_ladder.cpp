// Kernels: ladder1_scalar ladder2_tile ladder3_registers ladder4_local
// Kernels: ladder5_double_buffer ladder6_ldmatrix_ptx ladder7_pipeline_ptx
#include "arch/nvidia.hpp"
#include "kernels/ladder/7_pipeline.hpp"
#include "kernels/ladder/portable.hpp"
#include "kernels/nvidia_peak.hpp"

using namespace jm;
using Tiles = NativeTiles<Nvidia>;
using Ladder = ladder::Portable<Tiles>;
template <class T>
using WithPtx =
    ladder::Config<Tiles, T, ladder::Sizes{{128, 128, 128 / sizeof(Stored<T>)}, 64, 64}, ptx::Math>;

JM_EXPORT_KERNELS(Ladder::Rung1, Ladder::Rung2, Ladder::Rung3, Ladder::Rung4, Ladder::Rung5,
                  ladder::Ldmatrix<WithPtx<bf16>>, ladder::Pipeline<WithPtx<bf16>>,
                  ladder::Pipeline<WithPtx<fp16>>, ladder::Pipeline<WithPtx<tf32>>,
                  ladder::Scalar<Tiles, float>,
                  ladder::DoubleBuffer<ladder::Config<Tiles, int8, Ladder::kBlocked>>,
                  gpu::Peak<nvidia::TileProbe<bf16>>, gpu::Peak<nvidia::TileProbe<fp16>>,
                  gpu::Peak<nvidia::TileProbe<tf32>>, gpu::Peak<gpu::MemoryProbe<Nvidia, 32>>,
                  gpu::Peak<gpu::VectorProbe<Nvidia>>)
