// The kernel for a few rows on NVIDIA, with tiles that are filled in registers.
//
// Neither the order of K nor that of the columns matters to a product, if both operands and the
// finish agree. So each of the four lanes that share a tile's line decodes a whole step of its own,
// and loads the same step of A; and a lane's columns are neighbours, which makes its loads wide.
// The product is the transposed one, which leaves A in the registers that it was loaded into.
// Like ldmatrix.hpp, this relies on how a tile is spread over the lanes.
#pragma once

#include "arch/nvidia.hpp"
#include "kernels/lowbit/gpu/ptx_pairs.hpp"
#include "kernels/lowbit/gpu/skinny.hpp"
#include "ptx/fragments.hpp"
#include "ptx/memory.hpp"

namespace jm::lowbit::gpu {

struct SkinnyPtx : SkinnyFrame<NativeTiles<Nvidia>, 4 * kStep> {
  using Tiles = NativeTiles<Nvidia>;
  static constexpr int kQuad = 4, kWords = kStep / per_word<bf16>;

  static KernelInfo describe() {
    return describe_as<Config>("lowbit_skinny_ptx",
                               "the same, decoded straight into the tiles' registers", knobs());
  }

  static Plan plan(const Request& request, Type a_type, Weights format) {
    return plan_for<SkinnyPtx>(request, [&](Args& args, Plan& plan) {
      AllFormats::with(format,
                       [&]<class F>(F) { args.pack_b(plan, request, format, Loaded<F>::width); });
      args.a_panels = in_place<bf16>(args.a, args.k);
      if (a_type == Type::bf16 && !request.problem.a_transposed) return;
      args.copy_a(plan, request, a_type, Index{args.steps} * kStep, args.m);
    });
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const Tiles tiles(item, args.watch);
    Block<Config> acc;
    acc.clear(tiles);
    const auto [matrix, top, left] = args.corner(item);
    const Corner corner{ptx::uniform(matrix), ptx::uniform(top), ptx::uniform(left)};
    bool by_fours = false;
    AllFormats::with(args.packed.format, [&]<class F>(F) JM_LAMBDA {
      by_fours = Loaded<F>::columns == 4;
      multiply<F>(tiles, acc, args, corner, item);
    });
    finish(tiles, acc, args, corner, item, local, [&](unsigned row, unsigned column) JM_LAMBDA {
      const unsigned tile = column / (by_fours ? 2 : 16) % 2,
                     line = column / (by_fours ? 4 : 2) % 8;
      return (column % 2 * 8 + line) * kPanel + tile * kRows + row;
    });
  }

 private:
  // One step of neighbouring columns, as it was loaded. A lane has four columns. Only the formats
  // of four bits take them at once: wider ones lack the registers, and each copy slows the build.
  template <class F>
  struct Loaded {
    static constexpr int columns = F::bits == 4 ? 4 : 2;
    // Of a packed panel, so that a turn reads whole lines.
    static constexpr int width = 8 * columns;
    Vector<std::uint32_t, columns> codes[F::bits], block_scales = 0;
    Vector<std::uint16_t, columns> step_scales = 0;

    JM_INLINE explicit Loaded(StepAddress<F, width> from) {
      unrolled<F::bits>(
          [&](int i) JM_LAMBDA { codes[i] = ptx::load_once<columns>(from.codes + i * width); });
      if constexpr (HasStepScales<F>) {
        step_scales = *reinterpret_cast<const decltype(step_scales)*>(from.step_scales);
      }
      if constexpr (HasBlockScales<F>) block_scales = ptx::load_once<columns>(from.block_scales);
    }

    JM_INLINE LaneStep<F> operator[](int column) const {
      LaneStep<F> step{.step_scales = step_scales[column], .block_scales = block_scales[column]};
      unrolled<F::bits>([&](int i) JM_LAMBDA { step.codes[i] = codes[i][column]; });
      return step;
    }
  };

  template <class F>
  JM_INLINE static void multiply(const Tiles& tiles, Block<Config>& acc, const Args& args,
                                 Corner corner, Item item) {
    constexpr int kAtOnce = Loaded<F>::columns, kTurns = 4 / kAtOnce;
    const unsigned id = ptx::opaque<unsigned>(item.get_local_id(0));
    const unsigned line = id % kLanes / kQuad, own = id % kQuad;
    const int start = ptx::uniform(id / kLanes * kQuad), apart = args.sub_groups * kQuad;
    const int rows_left = int(args.m - corner.row) - line;
    const auto* a = reinterpret_cast<const Word*>(
        in_global(args.a_panels.at(corner.matrix, 0, corner.row)).get_raw());
    const unsigned pitch = std::uint64_t(args.a_panels.stride) / per_word<bf16>;
    // A lane that is beyond K decodes the last step again, and multiplies it by zeros. One beyond N
    // takes the last panel, and its accumulators are dropped.
    const auto load = [&](int first, int turn) JM_LAMBDA {
      const int in_matrix =
          sycl::min(int(corner.column / Loaded<F>::width) + turn, int(args.packed.panels) - 1);
      return Loaded<F>({args.packed, args.first_panel(corner.matrix) + in_matrix,
                        sycl::min(first + own, unsigned(args.steps - 1)), line * kAtOnce});
    };

    auto& row_of_tiles = acc.grid.first;
    Loaded<F> next = load(start, 0);
#pragma nounroll
    for (int first = start; first < args.steps; first += apart) {
      const int step = first + own;
      Word rows[2][kWords] = {};  // eight rows apart
      unrolled<2>([&](int half) JM_LAMBDA {
        if (8 * half >= rows_left || step >= args.steps) return;
        const Word* words = a + ((ptx::opaque(line) + 8 * half) * pitch + step * kWords);
        unrolled<kWords>([&](int i) JM_LAMBDA { rows[half][i] = words[i]; });
      });
#pragma nounroll
      for (int turn = 1; turn <= kTurns; ++turn) {
        const Loaded<F> current = next;
        const int upcoming = turn == kTurns ? first + apart : first;
        if (upcoming < args.steps) next = load(upcoming, turn % kTurns);
        unrolled<kAtOnce / 2>([&](int i) JM_LAMBDA {
          add_two_columns(tiles, row_of_tiles.first, current[2 * i], current[2 * i + 1], rows);
          swap(row_of_tiles.first, row_of_tiles.rest.first);
        });
      }
    }
  }

  template <class Accumulator, class F>
  JM_INLINE static void add_two_columns(const Tiles& tiles, Accumulator& acc, LaneStep<F> one,
                                        LaneStep<F> other, const Word (&rows)[2][kWords]) {
    std::uint32_t left[kPairs], right[kPairs];
    decode_pairs(one, left);
    decode_pairs(other, right);
    unrolled<kPairs / 2>([&](int i) JM_LAMBDA {
      const Word upper = rows[0][i / 2], lower = rows[1][i / 2];
      const int at = i % 2 * 2;
      Tiles::A<bf16, 16, 16> first;
      Tiles::B<bf16, 16, 16, Layout::column_major> second;
      const std::uint32_t weights[] = {left[2 * i], right[2 * i], left[2 * i + 1],
                                       right[2 * i + 1]};
      const std::uint32_t of_a[] = {upper[at], upper[at + 1], lower[at], lower[at + 1]};
      ptx::write_elements(first, weights);
      ptx::write_elements(second, of_a);
      tiles.mad(acc, first, second);
    });
  }

  template <class Tile>
  JM_INLINE static void swap([[maybe_unused]] Tile& one, [[maybe_unused]] Tile& other) {
#ifdef __SYCL_DEVICE_ONLY__
    std::swap(one.matrix_impl, other.matrix_impl);
#endif
  }
};

}  // namespace jm::lowbit::gpu
