// Writes a warp's accumulators to rows of C that start anywhere, in wide stores of whole sectors.
//
// A store to part of a sector costs L2 far more than a whole one. So each row is moved right, on
// its way into the slot, by as many elements as it starts after a sector does. What that pushes
// out of a piece opens the next one. A lane's two rows are eight apart, and so move alike.
#pragma once

#include "kernels/gemm/hopper/deferred_store.hpp"

namespace jm::hopper {

template <class Config>
class RaggedFinish {
  using T = typename Config::Narrow;
  using Accumulator = AccumulatorOf<T>;
  using Four = Vector<Accumulator, 4>;
  static constexpr int kRun = 8, kRuns = Config::block.n / kRun;
  static constexpr int kPieces = ceil_div(Config::block.n + kRun - 1, kPieceColumns);

 public:
  JM_INLINE RaggedFinish(const GemmArgs& args, Origin origin, std::byte* local, int warp)
      : c_(args.c),
        strip_(Strip::at(args, origin.matrix, origin.row, origin.column, Config::block.n)),
        slot_(reinterpret_cast<Accumulator*>(local + Config::slots_offset +
                                             warp * Config::slot_bytes)) {}

  JM_INLINE void send(const Accumulators<Config::block.n>& acc, Accumulator scale) const {
    if (strip_.rows_inside <= 0) return;
    const int own = lane();
#pragma nounroll
    for (int piece = 0; piece * kPieceColumns < strip_.columns_inside + kRun - 1; ++piece) {
      sync_warp();
      // Registers cannot be indexed at run time.
      unrolled<kPieces>([&](auto each) JM_LAMBDA {
        if (piece == each) stage<each>(acc, own);
      });
      sync_warp();
      write(piece * kPieceColumns, own, scale);
    }
  }

 private:
  JM_INLINE int shift_of(unsigned row) const {
    return (unsigned(strip_.first) + row * strip_.stride) % kRun;
  }

  template <int piece>
  JM_INLINE void stage(const Accumulators<Config::block.n>& acc, unsigned lane) const {
    unrolled<4>([&](int i) JM_LAMBDA {
      const auto element_in = [&](int run) JM_LAMBDA {
        const int in_block = std::clamp(4 * piece + run, 0, kRuns - 1);  // others are not stored
        return sycl::bit_cast<Accumulator>(acc[4 * in_block + i]);
      };
      const int place = lane % 4 * 2 + i % 2 + shift_of(lane / 4);
      Accumulator* first = slot_ + (lane / 4 + i / 2 * 8) * kRaggedPitch + place;
      unrolled<3>([&](int run) JM_LAMBDA { first[run * kRun] = element_in(run); });
      first[place < kRun ? 3 * kRun : -kRun] = place < kRun ? element_in(3) : element_in(-1);
    });
  }

  // A lane has four neighbours in every fourth row.
  JM_INLINE void write(int left, unsigned lane, Accumulator scale) const {
    const int top = lane / 8, place = lane % 8 * 4, inside = strip_.columns_inside;
    const auto column_in = [&](int i)
                               JM_LAMBDA { return left + place - shift_of(top + i % 2 * 4); };
    Accumulator values[4 * 4];
    unrolled<4>([&](int i) JM_LAMBDA {
      const Four four =
          *reinterpret_cast<const Four*>(slot_ + (top + 4 * i) * kRaggedPitch + place);
      unrolled<4>([&](int j) JM_LAMBDA { values[4 * i + j] = four[j]; });
    });
    const auto bias_of = [&](const Accumulator* bias, int i) JM_LAMBDA {
      const int column = sycl::clamp(column_in(i / 4) + i % 4, 0, inside - 1);
      return in_global(bias + strip_.column).get_raw()[column];
    };

    const int stride = opaque(strip_.stride);  // or a pointer is kept for each row and type
    const auto store = [&]<class Bits>(Bits* start, const Bits(&bits)[4 * 4]) JM_LAMBDA {
      // Runs of four that lie wholly inside, and then single elements of the others.
      const auto for_runs = [&](auto visit) JM_LAMBDA {
        unrolled<4>([&](int i) JM_LAMBDA {
          const int row = top + 4 * i, column = column_in(i);
          const bool is_row = row < strip_.rows_inside;
          const bool is_whole = column >= 0 && column + 4 <= inside;
          visit(start + strip_.first + (row * stride + column), bits + 4 * i, column, is_row,
                is_whole);
        });
      };
      for_runs([](Bits* target, const Bits* run, int, bool is_row, bool is_whole) JM_LAMBDA {
        stream_if(is_row && is_whole, target, Vector<Bits, 4>{run[0], run[1], run[2], run[3]});
      });
      if (left > 0 && left + kPieceColumns <= inside) return;
      for_runs(
          [&](Bits* target, const Bits* run, int column, bool is_row, bool is_whole) JM_LAMBDA {
            unrolled<4>([&](int j) JM_LAMBDA {
              stream_if(is_row && !is_whole && unsigned(column + j) < inside, target + j, run[j]);
            });
          });
    };
    apply_epilogue<T, Math>(c_, values, scale, bias_of, store);
  }

  const Output& c_;
  Strip strip_;
  Accumulator* slot_;
};

}  // namespace jm::hopper
