// Writes a warp's sums to rows of C that start anywhere, in wide stores of whole sectors.
//
// A store to part of a sector costs L2 far more than a whole one. So each row is moved right, on
// its way into the slot, by as many elements as it starts after a sector does. What that pushes
// out of a piece opens the next one. A lane's two rows are eight apart, and so move alike.
#pragma once

#include "kernels/hopper/outbox.hpp"

namespace jm::hopper {

template <class Config>
class RaggedFinish {
  using T = typename Config::Narrow;
  using Sum = SumOf<T>;
  using Four = Vector<Sum, 4>;
  static constexpr int kRun = 8, kRuns = Config::block.n / kRun;
  static constexpr int kPieces = ceil_div(Config::block.n + kRun - 1, kPieceColumns);

 public:
  JM_INLINE RaggedFinish(const GemmArgs& args, Origin origin, std::byte* local, int warp)
      : c_(args.c),
        strip_(Strip::at(args, origin.matrix, origin.row, origin.column, Config::block.n)),
        slot_(reinterpret_cast<Sum*>(local + Config::slots_offset + warp * Config::slot_bytes)) {}

  JM_INLINE void send(const Sums<Config::block.n>& sums) const {
    if (strip_.rows_inside <= 0) return;
    const int own = lane();
#pragma nounroll
    for (int piece = 0; piece * kPieceColumns < strip_.columns_inside + kRun - 1; ++piece) {
      sync_warp();
      // Registers cannot be indexed at run time.
      unrolled<kPieces>([&](auto each) JM_LAMBDA {
        if (piece == each) stage<each>(sums, own);
      });
      sync_warp();
      write(piece * kPieceColumns, own);
    }
  }

 private:
  JM_INLINE int shift_of(unsigned row) const {
    return (unsigned(strip_.first) + row * strip_.stride) % kRun;
  }

  template <int piece>
  JM_INLINE void stage(const Sums<Config::block.n>& sums, unsigned lane) const {
    unrolled<4>([&](int i) JM_LAMBDA {
      const auto sum_in = [&](int run) JM_LAMBDA {
        const int in_block = std::clamp(4 * piece + run, 0, kRuns - 1);  // others are not stored
        return sycl::bit_cast<Sum>(sums[4 * in_block + i]);
      };
      const int place = lane % 4 * 2 + i % 2 + shift_of(lane / 4);
      Sum* first = slot_ + (lane / 4 + i / 2 * 8) * kRaggedPitch + place;
      unrolled<3>([&](int run) JM_LAMBDA { first[run * kRun] = sum_in(run); });
      first[place < kRun ? 3 * kRun : -kRun] = place < kRun ? sum_in(3) : sum_in(-1);
    });
  }

  // A lane has four neighbours in every fourth row.
  JM_INLINE void write(int left, unsigned lane) const {
    const int top = lane / 8, place = lane % 8 * 4, inside = strip_.columns_inside;
    const auto column_in = [&](int i)
                               JM_LAMBDA { return left + place - shift_of(top + i % 2 * 4); };
    Sum values[4][4];
    const auto for_each = [&](auto visit) JM_LAMBDA {
      unrolled<16>([&](int i) JM_LAMBDA { visit(values[i / 4][i % 4], column_in(i / 4) + i % 4); });
    };
    unrolled<4>([&](int i) JM_LAMBDA {
      const Four four =
          *reinterpret_cast<const Four*>(slot_ + (top + 4 * i) * kRaggedPitch + place);
      unrolled<4>([&](int j) JM_LAMBDA { values[i][j] = four[j]; });
    });
    if (c_.bias) {
      const Sum* bias = in_global(static_cast<const Sum*>(c_.bias)).get_raw() + strip_.column;
      for_each([&](Sum& x, int column)
                   JM_LAMBDA { x += bias[sycl::clamp(column, 0, inside - 1)]; });
    }
    ptx::Math::with_activation<Sum>(c_.epilogue, [&](auto activation) JM_LAMBDA {
      for_each([&](Sum& x, int) JM_LAMBDA { x = activation(x); });
    });

    const int stride = opaque(strip_.stride);  // or a pointer is kept for each row and type
    with_output_type<T>(c_.type, [&]<class Out>(Out) JM_LAMBDA {
      using Bits = std::conditional_t<sizeof(Out) == 2, std::uint16_t, std::uint32_t>;
      const auto store_rows = [&](auto store) JM_LAMBDA {
        unrolled<4>([&](int i) JM_LAMBDA {
          const int row = top + 4 * i, column = column_in(i);
          Vector<Bits, 4> bits;
          unrolled<4>([&](int j)
                          JM_LAMBDA { bits[j] = sycl::bit_cast<Bits>(narrow<Out>(values[i][j])); });
          store(static_cast<Bits*>(c_.data) + strip_.first + (row * stride + column), bits, column,
                row < strip_.rows_inside, column >= 0 && column + 4 <= inside);
        });
      };
      store_rows([](Bits* target, auto bits, int, bool is_row, bool is_whole)
                     JM_LAMBDA { stream_if(is_row && is_whole, target, bits); });
      if (left > 0 && left + kPieceColumns <= inside) return;
      store_rows([&](Bits* target, auto bits, int column, bool is_row, bool is_whole) JM_LAMBDA {
        unrolled<4>([&](int j) JM_LAMBDA {
          stream_if(is_row && !is_whole && unsigned(column + j) < inside, target + j,
                    Bits(bits[j]));
        });
      });
    });
  }

  const Output& c_;
  Strip strip_;
  Sum* slot_;
};

}  // namespace jm::hopper
