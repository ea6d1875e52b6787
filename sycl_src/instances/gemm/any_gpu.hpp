// GEMM for any SYCL GPU: what runs where there is no matrix unit, or where it lacks the type.
#pragma once

#include "arch/family.hpp"
#include "kernels/gemm/ladder/1_scalar.hpp"
#include "kernels/peak/gpu.hpp"

namespace jm::instances {

struct NoTiles {
  struct Arch : Family<software::Hardware> {
    static constexpr const char* family = "any";
  };
  static constexpr bool is_emulated = false;
};

using AnyGpuGemm = KernelList<ladder::Scalar<NoTiles, bf16>,                    //
                              ladder::Scalar<NoTiles, fp16>,                    //
                              ladder::Scalar<NoTiles, float>,                   //
                              ladder::Scalar<NoTiles, int8>,                    //
                              peak::Peak<peak::GpuVectorProbe<NoTiles::Arch>>,  //
                              peak::Peak<peak::GpuMemoryProbe<NoTiles::Arch, 12>>,
                              peak::Peak<peak::EmptyProbe<NoTiles::Arch>>>;

}  // namespace jm::instances
