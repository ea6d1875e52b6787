// A warp's finished accumulators, on their way to C while the tensor cores work on the next block.
//
// Writing a block of C takes as long as several steps of K, more when every multiprocessor does it
// at once. So the accumulators are moved aside, into shared memory as far as that has room and otherwise
// into spare registers, and leave a piece at a time during the next block's K loop.
#pragma once

#include "kernels/gemm/hopper/config.hpp"
#include "tile/wide_finish.hpp"

namespace jm::hopper {

// The element of C at which a warp's sixteen rows begin.
struct Origin {
  int matrix, row, column;
};

template <class Config>
class DeferredStore {
  using Accumulator = AccumulatorOf<typename Config::T>;
  template <int rows>
  using Finish = WideFinish<typename Config::Narrow, ptx::Math, rows, kWarp>;
  using BlockAccumulators = Accumulators<Config::block.n>;
  static constexpr int kSlots = Config::slots, kFirstHeld = Config::pieces - Config::held;
  static constexpr int kHeld = std::max(0, Config::block.n / 2 - kFirstHeld * kPieceRegisters);
  static_assert(kFirstHeld >= kSlots, "the slots are filled first");

 public:
  // How many calls of send_some() leave nothing after take().
  static constexpr int kSends = 2 * (kSlots + Config::held);

  JM_INLINE DeferredStore(const GemmArgs& args, Accumulator scale, std::byte* local, int warp)
      : args_(args),
        scale_(scale),
        slots_(local + Config::slots_offset + warp * kSlots * kSlotBytes) {}

  JM_INLINE std::byte* slots() const { return slots_; }
  JM_INLINE bool is_empty() const { return halves_sent_ == 2 * Config::pieces; }

  // Frees the accumulators' registers. The pieces for which there is no room are sent at once.
  JM_INLINE void take(const BlockAccumulators& acc, Origin origin) {
    origin_ = origin;
    halves_sent_ = 2 * (kFirstHeld - kSlots);
    unrolled<kSlots>([&](auto piece) JM_LAMBDA { stage<piece>(acc, piece, lane()); });
    unrolled<kFirstHeld - kSlots>([&](auto piece) JM_LAMBDA {
      write<kPieceRows>(piece, 0);
      stage<piece + kSlots>(acc, piece + kSlots, lane());
    });
    unrolled<kHeld>([&](int i)
                        JM_LAMBDA { held_[i] = opaque(acc[kFirstHeld * kPieceRegisters + i]); });
  }

  // Half a piece, which takes less time than the products that are queued.
  JM_INLINE void send_some() {
    const int piece = halves_sent_ / 2, half = halves_sent_ % 2;
    ++halves_sent_;
    write<kPieceRows / 2>(piece, half * kPieceRows / 2);
    if (half) stage_any<kFirstHeld, Config::pieces, kFirstHeld>(held_, piece + kSlots, lane());
  }

  // For a block that has nothing to hide behind, but registers to spare.
  JM_INLINE void send_now(const BlockAccumulators& acc, Origin origin) const {
    const Strip strip = Strip::at(args_, origin.matrix, origin.row, origin.column, Config::block.n);
    if (strip.rows_inside <= 0) return;
    const unsigned own = lane();
    const int pieces = ceil_div(strip.columns_inside, kPieceColumns);
    Finish<kPieceRows>::write(
        args_.c, strip, own, pieces,
        [&](int piece) JM_LAMBDA {
          sync_warp();
          stage_any<0, Config::pieces, 0>(acc, piece, own);
          return staged(piece, 0);
        },
        scale_);
  }

 private:
  JM_INLINE std::byte* slot_of(unsigned piece) const {
    return slots_ + piece % kSlots * kSlotBytes;
  }

  // Registers cannot be indexed at run time, so this is a branch for each piece in [first, end).
  template <int first, int end, int piece_at_zero, int count>
  JM_INLINE void stage_any(const std::uint32_t (&registers)[count], int piece,
                           unsigned lane) const {
    unrolled<end - first>([&](auto i) JM_LAMBDA {
      if (piece == first + i) stage<first + i - piece_at_zero>(registers, first + i, lane);
    });
  }

  template <int source, int count>
  JM_INLINE void stage(const std::uint32_t (&registers)[count], int piece, unsigned lane) const {
    constexpr int first = source * kPieceRegisters;
    const LocalAddress own = ptx::local_address(slot_of(piece)) + lane * 8;
    unrolled<std::min(kPieceRegisters, count - first) / 2>([&](int pair) JM_LAMBDA {
      store_pair(own + pair / 2 * kRibbonBytes + pair % 2 * kWarp * 8, registers[first + 2 * pair],
                 registers[first + 2 * pair + 1]);
    });
  }

  JM_INLINE auto staged(int piece, int top) const {
    sync_warp();
    return [slot = slot_of(piece) + top * 32](int row, unsigned column) JM_LAMBDA {
      return reinterpret_cast<const Accumulator*>(slot + column / 8 * kRibbonBytes +
                                                  column % 8 * 4) +
             row * 8;
    };
  }

  // Opaque, because addresses that were worked out ahead of the K loop would have to be spilled.
  template <int rows>
  JM_INLINE void write(int piece, int top) const {
    const int left = piece * kPieceColumns;
    const Strip strip = Strip::at(args_, opaque(origin_.matrix), origin_.row + top,
                                  origin_.column + left, Config::block.n - left);
    Finish<rows>::write(
        args_.c, strip, lane(), 1, [&](int) JM_LAMBDA { return staged(piece, top); }, scale_);
    sync_warp();
  }

  const GemmArgs& args_;
  Accumulator scale_;
  std::byte* slots_;
  unsigned halves_sent_ = 2 * Config::pieces;
  Origin origin_;
  std::uint32_t held_[std::max(1, kHeld)];
};

}  // namespace jm::hopper
