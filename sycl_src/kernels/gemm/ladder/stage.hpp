// One step's blocks of A and B in local memory, and each work-item's share of filling them.
//
// They are copied in 16-byte words, with neighbouring work-items on neighbouring words. Each line
// is padded by a word, so that the lines of a tile start in different banks.
#pragma once

#include "kernels/gemm/ladder/registers.hpp"

namespace jm::ladder {

JM_INLINE void local_barrier(Item item) { item.barrier(sycl::access::fence_space::local_space); }

template <class Config, Layout layout, int rows, int columns>
struct PaddedBlock {
  using T = typename Config::T;
  static constexpr int kLines = Lines<T, layout>::line(rows, columns);
  static constexpr int kWords = Lines<T, layout>::along(rows, columns) / per_word<Stored<T>>;
  static constexpr int kPitch = kWords + 1, kLinesAtOnce = Config::group_size / kWords;
  static constexpr int size = kLines * kPitch, copies = kLines / kLinesAtOnce;
  static_assert(Config::group_size % kWords == 0 && kLines % kLinesAtOnce == 0,
                "its M and N must let every work-item copy equally many words");

  // The block from that element on.
  JM_INLINE static LocalMatrix<T, layout> matrix(const Word* first, unsigned /*id*/, int row,
                                                 int column) {
    const auto* elements = reinterpret_cast<const Stored<T>*>(first);
    return LocalMatrix<T, layout>{elements, kPitch * per_word<Stored<T>>}.from(row, column);
  }

  // Work-item `id`'s word number `copy`.
  JM_INLINE static const Word* source(GlobalMatrix<T, layout> from, unsigned id, int copy) {
    const Stored<T>* line =
        from.first + id / kWords * from.stride + copy * kLinesAtOnce * from.stride;
    return reinterpret_cast<const Word*>(in_global(line).get_raw()) + id % kWords;
  }
  JM_INLINE static Word* target(Word* first, unsigned id, int copy) {
    return first + (id / kWords * kPitch + id % kWords) + copy * kLinesAtOnce * kPitch;
  }
};

template <class Config, template <class, Layout, int, int> class Block = PaddedBlock>
class Stage {
  static constexpr Shape block = Config::block;
  using A = Block<Config, Layout::row_major, block.m, block.k>;
  using B = Block<Config, Config::b_layout, block.k, block.n>;

 public:
  static constexpr int bytes = (A::size + B::size) * sizeof(Word);
  static constexpr int copies = A::copies + B::copies;
  static constexpr int depth = block.k / Config::tile.k;  // in tiles

  // The accumulators leave through the same memory.
  static constexpr Index local_bytes(Index stages) {
    return std::max(stages * bytes, Staging<Config>::bytes);
  }

  JM_INLINE Stage(std::byte* local, int index, const BlockOfC<Config>& place, Item item)
      : words_(reinterpret_cast<Word*>(local + index * bytes)),
        place_(place),
        id_(item.get_local_id(0)) {}

  JM_INLINE const Word* source(const auto& place, int step, int copy) const {
    return copy < A::copies ? A::source(place.a_at(step), id_, copy)
                            : B::source(place.b_at(step), id_, copy - A::copies);
  }

  // A row beyond the end of A is not copied. It feeds only a row of C that is not written.
  JM_INLINE bool has_source(const auto& place, int copy) const {
    return copy >= A::copies || place.has_row(id_ / A::kWords, copy * A::kLinesAtOnce);
  }

  JM_INLINE Word* target(int copy) const {
    return copy < A::copies ? A::target(words_, id_, copy)
                            : B::target(words_ + A::size, id_, copy - A::copies);
  }

  // The sub-group's tiles at that depth.
  JM_INLINE void load(OperandTiles<Config>& operands, const typename Config::Tiles& tiles,
                      int at) const {
    const int k = at * Config::tile.k;
    operands.load(tiles, A::matrix(words_, id_, place_.part_top, k),
                  B::matrix(words_ + A::size, id_, k, place_.part_left));
  }

 private:
  Word* words_;
  const BlockOfC<Config>& place_;
  unsigned id_;
};

}  // namespace jm::ladder
