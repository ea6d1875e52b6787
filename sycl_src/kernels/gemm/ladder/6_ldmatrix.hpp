// Rung 6: one ldmatrix for each tile, from swizzled local memory. NVIDIA only.
//
// joint_matrix_load takes four instructions for a tile, and those were the limit. Word w of line l
// now lies at word w ^ (l % 8), which spreads a tile over the banks as padding did, but keeps each
// line on a 128-byte boundary. The product is still joint_matrix_mad.
#pragma once

#include "kernels/gemm/ladder/5_double_buffer.hpp"
#include "ptx/ldmatrix.hpp"

namespace jm::ladder {

template <class Config, Layout layout, int rows, int columns>
struct SwizzledBlock : PaddedBlock<Config, layout, rows, columns> {
  using Padded = PaddedBlock<Config, layout, rows, columns>;
  using Place = Lines<typename Config::T, layout>;
  static constexpr unsigned kWords = Padded::kWords, kLineBytes = kWords * sizeof(Word);
  static constexpr int size = Padded::kLines * kWords;
  static_assert(kWords == 8 && Padded::kLinesAtOnce % 8 == 0, "the pattern is eight words square");

  // Tiles start on lines that are multiples of eight, so moving to another changes no swizzle.
  struct Matrix {
    ptx::LocalAddress own_word;

    JM_INLINE Matrix from(int row, int column) const {
      return {ptx::LocalAddress(own_word + Place::line(row, column) * kLineBytes)};
    }
    template <class Tiles, class Tile>
    JM_INLINE void load_into(Tile& tile, const Tiles&) const {
      ptx::load_matrix(tile, own_word);
    }
  };

  JM_INLINE static Matrix matrix(const Word* first, unsigned id, int row, int column) {
    const auto share = ptx::LaneShare::of(layout == Layout::row_major ? Use::a : Use::b, id % 32);
    const unsigned line = Place::line(row, column) + share.line;
    const unsigned word = Place::along(row, column) / per_word<Stored<typename Config::T>>;
    const unsigned offset = line * kWords + (word ^ share.word ^ id % 8);
    return {ptx::LocalAddress(ptx::local_address(first) + offset * sizeof(Word))};
  }

  JM_INLINE static Word* target(Word* first, unsigned id, int copy) {
    return first + (id ^ id / kWords % 8) + copy * Config::group_size;
  }
};

template <class Config>
using SwizzledStage = Stage<Config, SwizzledBlock>;

template <class Config>
struct Ldmatrix : DoubleBuffer<Config, SwizzledStage<Config>> {
  template <Shape size>
  using WithSubGroupBlock = Ldmatrix<typename Config::template WithPart<size>>;

  static KernelInfo describe() {
    return Rung<Config>::describe_as(
        "ladder6_ldmatrix_ptx", "adds ldmatrix: one instruction loads a tile, from swizzled rows",
        Role::baseline);
  }
  static Plan plan(const Request& request) {
    return Rung<Config>::template plan_for<Ldmatrix>(request,
                                                     SwizzledStage<Config>::local_bytes(2));
  }
};

}  // namespace jm::ladder
