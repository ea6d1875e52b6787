// The tile vocabulary in software, at the family's own sub-group size, for the SYCL CPU device.
//
// A lane owns some columns of the accumulator, and where the sub-group is wider than the tile only some of
// their rows. It keeps all of A and its own columns of B, so that `mad` needs no exchange. Whatever
// the hardware forbids is reported through the EmulatorState, and that access is left out.
#pragma once

#include "core/convert.hpp"
#include "tile/rules.hpp"

namespace jm {

template <class Arch_>
class EmulatedTiles {
  static constexpr int kLanes = Arch_::sub_group_size;

  template <class T, Use use_, int rows_, int columns_, Layout layout_>
  struct Tile {
    using Element = T;
    static constexpr Use use = use_;
    static constexpr Layout layout = layout_;
    static constexpr int rows = rows_, columns = columns_;
    static constexpr int column_step = use == Use::a ? 1 : std::min(kLanes, columns);
    static constexpr int row_step = use == Use::accumulator ? kLanes / column_step : 1;
    static constexpr int own_rows = ceil_div(rows, row_step), own_columns = columns / column_step;

    AccumulatorOf<T> own[own_rows][own_columns];
  };

  struct Cell {
    int line, place;

    JM_INLINE Index offset(Index stride) const { return line * stride + place; }
  };

 public:
  using Arch = Arch_;
  template <class OtherArch>
  using For = EmulatedTiles<OtherArch>;
  static constexpr const char* engine = "emulated";
  static constexpr bool is_emulated = true;

  template <class T, int m, int k, Layout layout = Layout::row_major>
  using A = Tile<T, Use::a, m, k, layout>;
  template <class T, int k, int n, Layout layout>
  using B = Tile<T, Use::b, k, n, layout>;
  template <class T, int m, int n>
  using Accumulator = Tile<T, Use::accumulator, m, n, Layout::row_major>;
  template <class T, int m, int n>
  using Sum = Accumulator<T, m, n>;  // its name in the first release

  template <class AnyTile, int count>
  using Several = AnyTile[count];

  // A real loop: unrolled, a kernel takes the CPU runtime five times as long to compile.
  template <int count, class Body>
  JM_INLINE static void each(Body body) {
#pragma nounroll
    for (int i = 0; i < count; ++i) body(i);
  }

  JM_INLINE EmulatedTiles(Item item, EmulatorState* watch, Span local = {})
      : rules_(item, watch, local), lane_(lane_in<Arch>(item.get_sub_group())) {}

  template <class AccumulatorTile, class T>
  JM_INLINE void fill(AccumulatorTile& tile, T value) const {
    for_own(tile, [&](auto& element, int, int) JM_LAMBDA { element = value; });
  }

  template <class AnyTile, class From>
  JM_INLINE void load(AnyTile& tile, From source, Index stride) const {
    if (!may_access<AnyTile>(source, stride)) return fill(tile, 0);
    const auto* first = source.get_raw();
    for_own(tile, [&](auto& element, int row, int column) JM_LAMBDA {
      element =
          widen<typename AnyTile::Element>(first[in_memory<AnyTile>(row, column).offset(stride)]);
    });
  }

  template <class AccumulatorTile, class To>
  JM_INLINE void store(AccumulatorTile& tile, To target, Index stride) const {
    if (!may_access<AccumulatorTile>(target, stride)) return;
    auto* first = target.get_raw();
    for_own(tile, [&](auto& element, int row, int column)
                      JM_LAMBDA { first[row * stride + column] = element; });
  }

  template <class AccumulatorTile, class T, class U>
  JM_INLINE void fill_checked(AccumulatorTile& tile, T value, Surface<U> within, int top,
                              int left) const {
    rules_.require(Arch::has_checked_access, Violation::unsupported);
    for_own(tile, [&](auto& element, int row, int column) JM_LAMBDA {
      element = is_inside(within, {top + row, left + column}) ? value : T{};
    });
  }

  template <class AnyTile, class T>
  JM_INLINE void load_checked(AnyTile& tile, Surface<T> source, int top, int left) const {
    const bool allowed = rules_.may_access(source, top, left);
    for_own(tile, [&](auto& element, int row, int column) JM_LAMBDA {
      const Cell cell = in_memory<AnyTile>(row, column, {top, left});
      element = allowed && is_inside(source, cell)
                    ? widen<typename AnyTile::Element>(source.data[cell.offset(source.stride)])
                    : 0;
    });
  }

  template <class AccumulatorTile, class T>
  JM_INLINE void store_checked(AccumulatorTile& tile, Surface<T> target, int top, int left) const {
    if (!rules_.may_access(target, top, left)) return;
    for_own(tile, [&](auto& element, int row, int column) JM_LAMBDA {
      const Cell cell{top + row, left + column};
      if (is_inside(target, cell)) target.data[cell.offset(target.stride)] = element;
    });
  }

  template <class AccumulatorTile, class ATile, class BTile>
  JM_INLINE void mad(AccumulatorTile& acc, const ATile& a, const BTile& b) const {
    static_assert(ATile::rows == AccumulatorTile::rows &&
                      BTile::columns == AccumulatorTile::columns && ATile::columns == BTile::rows,
                  "the three tiles do not make a product");
    constexpr Shape shape{AccumulatorTile::rows, AccumulatorTile::columns, ATile::columns};
    rules_.require(Arch::has_tile(type_of<typename ATile::Element>, shape), Violation::tile_shape);
    for_own(acc, [&](auto& element, int row, int column) JM_LAMBDA {
      auto total = element;
#pragma unroll 4
      for (int k = 0; k < shape.k; ++k) {
        total += a.own[row][k] * b.own[k][column / BTile::column_step];
      }
      element = total;
    });
  }

  template <class AccumulatorTile, class Change>
  JM_INLINE void apply(AccumulatorTile& tile, Change change) const {
    for_own(tile, [&](auto& element, int, int) JM_LAMBDA { change(element); });
  }

  template <int rows, int columns, CacheLevel level, class T>
  JM_INLINE void prefetch(PrefetchBlock<rows, columns, level>, const T* first, Index stride) const {
    rules_.check_prefetch(first, rows, columns, stride);
  }

 private:
  template <class AnyTile, class Visit>
  JM_INLINE void for_own(AnyTile& tile, Visit visit) const {
    const int first_row = lane_ / AnyTile::column_step % AnyTile::row_step;
    const int first_column = lane_ % AnyTile::column_step;
#pragma nounroll
    for (int i = 0; i < AnyTile::own_rows; ++i) {
      const int row = first_row + i * AnyTile::row_step;
      if (row >= AnyTile::rows) continue;
#pragma nounroll
      for (int j = 0; j < AnyTile::own_columns; ++j) {
        visit(tile.own[i][j], row, first_column + j * AnyTile::column_step);
      }
    }
  }

  // Where an element of a tile lies, if the tile's first lies at `origin`.
  template <class AnyTile>
  JM_INLINE static Cell in_memory(int row, int column, Cell origin = {}) {
    constexpr int v = AnyTile::layout == Layout::vnni ? vnni_factor<typename AnyTile::Element> : 1;
    if constexpr (AnyTile::layout == Layout::column_major) std::swap(row, column);
    return {origin.line + row / v, origin.place + column * v + row % v};
  }

  template <class T>
  JM_INLINE static bool is_inside(Surface<T> surface, Cell cell) {
    return unsigned(cell.line) < unsigned(surface.height) &&
           unsigned(cell.place) < unsigned(surface.width);
  }

  template <class T>
  JM_INLINE static AccumulatorOf<T> widen(Stored<T> value) {
    if constexpr (std::is_same_v<T, tf32>) {
      return sycl::bit_cast<float>(sycl::bit_cast<std::uint32_t>(value) & 0xffffe000u);
    } else {
      return convert<AccumulatorOf<T>>(value);
    }
  }

  template <class AnyTile, class Address>
  JM_INLINE bool may_access(Address first, Index stride) const {
    constexpr bool flipped = AnyTile::layout == Layout::column_major;
    constexpr int v = AnyTile::layout == Layout::vnni ? vnni_factor<typename AnyTile::Element> : 1;
    constexpr int lines = flipped ? AnyTile::columns : AnyTile::rows / v;
    constexpr int line_length = flipped ? AnyTile::rows : AnyTile::columns * v;
    rules_.require(AnyTile::layout != Layout::vnni || Arch::has_vnni, Violation::unsupported);
    return rules_.may_access(first, lines, line_length, stride);
  }

  Rules<Arch> rules_;
  int lane_;
};

}  // namespace jm
