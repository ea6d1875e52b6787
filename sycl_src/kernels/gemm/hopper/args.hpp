// What a Hopper kernel is given.
#pragma once

#include "core/args.hpp"
#include "kernels/gemm/hopper/shared_copy.hpp"
#include "kernels/gemm/hopper/stream_k.hpp"

namespace jm::hopper {

struct Args : GemmArgs {
  Schedule schedule;
  int lead;             // steps; at most those of a block, and fewer than the stages
  int a_box_bytes;      // fewer than there is room for, where M is small
  int b_blocks_across;  // of one matrix; 0 where the batch shares B
  const void* a_map;
  const std::byte* packed_b;
  Parts parts;
  SharedCopy shared_copy;
  Fp8Types fp8;
};

}  // namespace jm::hopper
