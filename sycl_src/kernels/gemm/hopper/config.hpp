// The sizes of one Hopper kernel, and how they share out shared memory and registers.
#pragma once

#include "ptx/math.hpp"
#include "ptx/ring.hpp"
#include "ptx/tma.hpp"

namespace jm::hopper {

using namespace ptx;

// A warp's accumulators leave in pieces of 16 rows by 32 columns, each through a slot of shared memory. A
// slot holds four ribbons of 8 columns, a little apart, so that neither side meets a bank conflict.
constexpr int kPieceRows = kWarpRows, kPieceColumns = 32, kPieceRegisters = 16;
constexpr int kRibbonBytes = kPieceRows * 8 * 4 + 32, kSlotBytes = 4 * kRibbonBytes;

constexpr int kRaggedPitch = 40;  // of a piece's rows in the slots of ragged_finish.hpp

constexpr int kHalfSharedBytes = 112 * 1024;  // each work-group costs one more kilobyte
constexpr int kMostStages = 12, kMostLead = 3;

struct Sizes {
  int consumers;  // warp-groups that multiply, each 64 rows of the block
  int width;      // of the block
  int slots;      // for each warp
  int held = 0;   // pieces that wait in registers while the next block is multiplied
  // Of 128 bytes of K, in a step. A narrow block's products take less time than a turn of the loop.
  int slices = 1;
  // It takes half of the shared memory, so that the next launch can set itself up beside it.
  bool leaves_room = false;
  bool stream_k = false;
  bool ragged = false;  // see ragged.hpp
  int decoders = 0;  // warp-groups that fill the stages with low-bit weights; see lowbit/hopper.hpp
};

template <class T_, Sizes sizes>
struct Config {
  using T = T_;
  using Narrow = std::conditional_t<is_fp8<T>, bf16, T>;  // names the 16-bit output, if any
  static constexpr int consumers = sizes.consumers, slots = sizes.slots, held = sizes.held;
  static constexpr bool stream_k = sizes.stream_k, ragged = sizes.ragged;
  static constexpr int decoders = sizes.decoders;
  static constexpr bool is_scaled = is_fp8<T> || decoders;
  static constexpr int slices = sizes.slices, slice_k = kRowBytes / sizeof(Stored<T>);
  static constexpr Shape block{consumers * kInstructionRows, sizes.width, slices * slice_k};
  static constexpr int pieces = ceil_div(block.n, kPieceColumns);
  static constexpr int consumer_warps = consumers * kWarpGroup / kWarp;
  static constexpr int group_size = (consumers + std::max(1, decoders)) * kWarpGroup;

  // Shared memory: the stages, the slots, and two barriers for each stage.
  static constexpr int consumer_a_bytes = kInstructionRows * kRowBytes;
  static constexpr int a_slice_bytes = block.m * kRowBytes, b_slice_bytes = block.n * kRowBytes;
  static constexpr int a_bytes = slices * a_slice_bytes, b_bytes = slices * b_slice_bytes;
  static constexpr int stage_bytes = a_bytes + b_bytes;
  static constexpr int slot_bytes = ragged ? kPieceRows * kRaggedPitch * 4 : kSlotBytes;
  static constexpr int slots_bytes = consumer_warps * slots * slot_bytes;
  static constexpr int most_bytes = sizes.leaves_room ? kHalfSharedBytes : kSharedBytes;
  static constexpr int stages =
      std::min(kMostStages, (most_bytes - slots_bytes) / (stage_bytes + 2 * Barrier::kBytes));
  static constexpr int slots_offset = stages * stage_bytes;
  static constexpr int barriers_offset = slots_offset + slots_bytes;
  static constexpr int local_bytes = barriers_offset + stages * 2 * Barrier::kBytes;
  static_assert(consumers == 1 || stages > kMostLead,
                "a warp-group that leads needs the stages between the two");
  static_assert(b_slice_bytes % (8 * kRowBytes) == 0, "the swizzle repeats every eight rows");

  // An even share of the registers is too little for wide blocks, and the producer needs few.
  static constexpr bool moves_registers = block.n > 128;
  static constexpr int producer_registers = ragged ? 72 : consumers == 2 ? 24 : 32;
  static constexpr int consumer_registers =
      consumer_registers_beside(producer_registers, consumers);
};

}  // namespace jm::hopper
