// Stream-K's loop on NVIDIA, where inline PTX moves the data.
#pragma once

#include "arch/nvidia.hpp"
#include "kernels/gemm/ladder/7_pipeline.hpp"
#include "kernels/gemm/stream_k/plan.hpp"
#include "ptx/math.hpp"

namespace jm::stream_k {

template <ladder::Sizes sizes, int stages_>
struct Pipelined {
  using Config = ladder::Config<NativeTiles<Nvidia>, bf16, sizes, ptx::Math>;
  static constexpr auto name = "stream_k_ptx";
  static constexpr auto summary = "rung 7 with a choice of blocks, and K shared to fill the device";
  static constexpr int stages = stages_;
  static constexpr int local_bytes = ladder::SwizzledStage<Config>::local_bytes(stages);

  JM_INLINE static void multiply(auto&&... arguments) {
    ladder::Pipeline<Config>::template multiply<stages>(arguments...);
  }
};

}  // namespace jm::stream_k
