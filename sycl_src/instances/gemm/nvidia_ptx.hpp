// The GEMM kernels that load their tiles with inline PTX.
#pragma once

#include "arch/nvidia.hpp"
#include "kernels/gemm/stream_k/ptx.hpp"
#include "kernels/peak/gpu.hpp"
#include "ptx/math.hpp"

namespace jm::instances {

template <class T>
using WithPtx =
    ladder::Config<NativeTiles<Nvidia>, T,
                   ladder::Sizes{{128, 128, 128 / sizeof(Stored<T>)}, 64, 64}, ptx::Math>;

// A block, a warp's part of it, and the stages.
using PtxStreamK = stream_k::Gemm<stream_k::Pipelined<ladder::Sizes{{256, 128, 64}, 64, 64}, 4>,
                                  stream_k::Pipelined<ladder::Sizes{{96, 128, 64}, 48, 64}, 3>,
                                  stream_k::Pipelined<ladder::Sizes{{64, 64, 64}, 32, 32}, 4>,
                                  stream_k::Pipelined<ladder::Sizes{{32, 64, 64}, 16, 32}, 6>,
                                  stream_k::Pipelined<ladder::Sizes{{32, 32, 64}, 16, 16}, 8>,
                                  stream_k::Pipelined<ladder::Sizes{{16, 64, 64}, 16, 16}, 6>>;

using PtxGemm =
    KernelList<ladder::Ldmatrix<WithPtx<bf16>>,           //
               ladder::Pipeline<WithPtx<bf16>>,           //
               ladder::Pipeline<WithPtx<fp16>>,           //
               ladder::Pipeline<WithPtx<tf32>>,           //
               PtxStreamK,                                //
               peak::Peak<peak::GpuVectorProbe<Nvidia>>,  //
               peak::Peak<peak::GpuMemoryProbe<Nvidia, 32>>, peak::Peak<peak::EmptyProbe<Nvidia>>>;

}  // namespace jm::instances
