// The rungs of the ladder that load their tiles with inline PTX.
#pragma once

#include "arch/nvidia.hpp"
#include "kernels/gemm/ladder/7_pipeline.hpp"
#include "kernels/peak/gpu.hpp"
#include "ptx/math.hpp"

namespace jm::instances {

template <class T>
using WithPtx =
    ladder::Config<NativeTiles<Nvidia>, T,
                   ladder::Sizes{{128, 128, 128 / sizeof(Stored<T>)}, 64, 64}, ptx::Math>;

using PtxGemm =
    KernelList<ladder::Ldmatrix<WithPtx<bf16>>,           //
               ladder::Pipeline<WithPtx<bf16>>,           //
               ladder::Pipeline<WithPtx<fp16>>,           //
               ladder::Pipeline<WithPtx<tf32>>,           //
               peak::Peak<peak::GpuVectorProbe<Nvidia>>,  //
               peak::Peak<peak::GpuMemoryProbe<Nvidia, 32>>, peak::Peak<peak::EmptyProbe<Nvidia>>>;

}  // namespace jm::instances
