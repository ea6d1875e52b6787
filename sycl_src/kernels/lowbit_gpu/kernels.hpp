// The low-bit kernels that any GPU's tiles can run.
#pragma once

#include "kernels/lowbit_gpu/blocked.hpp"
#include "kernels/lowbit_gpu/skinny.hpp"

// Arch is the family that they are listed for. It may be one with the same rules as that of Tiles.
#define JM_LOWBIT_KERNELS(Tiles, Arch)                  \
  JM_FOR_EACH_A(jm::lowbit::gpu::Blocked<Tiles>, Arch), \
      JM_FOR_EACH_A(jm::lowbit::gpu::Skinny<Tiles>, Arch)
