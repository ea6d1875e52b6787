// The rungs that need nothing of NVIDIA's, at each family's sizes.
#pragma once

#include "kernels/ladder/1_scalar.hpp"
#include "kernels/ladder/2_tile.hpp"
#include "kernels/ladder/3_registers.hpp"
#include "kernels/ladder/4_local.hpp"
#include "kernels/ladder/5_double_buffer.hpp"

namespace jm::ladder {

template <class Tiles>
struct Portable {
  using Arch = typename Tiles::Arch;
  static constexpr Shape tile = Arch::template tile<bf16>;
  // A warp has 32 KB of registers, and one of Intel's sub-groups 4 or 8 KB.
  static constexpr Sizes kBlocked =
      Arch::sub_group_size == 32 ? Sizes{{128, 128, 64}, 64, 64} : Sizes{{64, 128, 32}, 16, 32};

  using Rung1 = Scalar<Tiles, bf16>;
  using Rung2 =
      OneTile<Config<Tiles, bf16, Sizes{{4 * tile.m, 4 * tile.n, tile.k}, tile.m, tile.n}>>;
  using Rung3 = RegisterBlock<Config<Tiles, bf16, kBlocked>>;
  using Rung4 = LocalMemory<Config<Tiles, bf16, kBlocked>>;
  using Rung5 = DoubleBuffer<Config<Tiles, bf16, kBlocked>>;
};

}  // namespace jm::ladder
