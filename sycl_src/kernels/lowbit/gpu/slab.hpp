// A slab is one step of one panel, decoded to bf16 in local memory as the family's tiles load it.
#pragma once

#include "kernels/common/gpu/block.hpp"
#include "kernels/lowbit/gpu/operands.hpp"

namespace jm::lowbit::gpu {

// A sub-group multiplies `rows` rows of A by one slab at a time.
template <class Tiles, int rows>
struct SlabConfig : Defaults<Tiles, bf16> {
  using Arch = typename Tiles::Arch;
  static constexpr Shape block{rows, kPanel, kStep};
  static constexpr Layout b_layout = k_major_layout<Arch>;
  // Of A's panels. A block load wants rows of 64 bytes; any other is best from consecutive bytes.
  static constexpr int a_width = Arch::has_checked_access ? kStep : Arch::template tile<bf16>.k;
};

template <class Config>
class Slab {
  using Tiles = typename Config::Tiles;
  static constexpr int kLanes = Config::Arch::sub_group_size, kTileN = Config::tile.n;
  static constexpr bool is_vnni = Config::b_layout == Layout::vnni;
  // In pairs. With VNNI a tile is consecutive bytes; columns are padded to start in other banks.
  static constexpr int kPitch = is_vnni ? kTileN : kPairs + 4;

 public:
  static constexpr int bytes = (is_vnni ? kPairs : kPitch) * kPanel * 4;

  JM_INLINE Slab(std::byte* local, int index)
      : pairs_(in_local(reinterpret_cast<std::uint32_t*>(local + index * bytes)).get_raw()) {}

  // The whole sub-group calls this. A lane decodes a column at a time.
  JM_INLINE void fill(const Packed& packed, Index panel, int step, unsigned lane) const {
#pragma nounroll
    for (int turn = 0; turn < kPanel / kLanes; ++turn) {
      const unsigned column = turn * kLanes + lane;
      std::uint32_t pairs[kPairs] = {};
      AllFormats::with(packed.format, [&]<class F>(F) JM_LAMBDA {
        const LaneStep<F> loaded = StepAddress<F>(packed, panel, step, column).load();
        loaded.decode([&](int pair, auto weights) JM_LAMBDA { pairs[pair] = both(weights); });
      });
      store(pairs, column);
    }
  }

  // The same from weights that are bf16 already: a row of the panel for each pair of K.
  JM_INLINE void copy(const std::uint32_t* rows, unsigned lane) const {
#pragma nounroll
    for (unsigned column = lane; column < kPanel; column += kLanes) {
      std::uint32_t pairs[kPairs];
      unrolled<kPairs>([&](int i) JM_LAMBDA { pairs[i] = in_global(rows)[i * kPanel + column]; });
      store(pairs, column);
    }
  }

  JM_INLINE void clear(unsigned lane) const {
#pragma nounroll
    for (unsigned i = lane; i < bytes / 4; i += kLanes) pairs_[i] = 0;
  }

  // Adds the product with that step of the rows of A that begin at `a`.
  JM_INLINE void multiply(const Tiles& tiles, Block<Config>& acc, const bf16* a,
                          Index a_panel_stride, int step) const {
    constexpr int kWidth = Config::a_width;
    a += step * (kStep / kWidth) * a_panel_stride;
    acc.multiply(
        tiles,
        [&](auto& tile, int row, int k) JM_LAMBDA {
          tiles.load(tile, in_global(a + k / kWidth * a_panel_stride + row * kWidth + k % kWidth),
                     kWidth);
        },
        [&](auto& tile, int k, int column) JM_LAMBDA { load(tiles, tile, k, column); });
  }

  JM_INLINE void load(const Tiles& tiles, auto& tile, int k, int column) const {
    const auto* first = reinterpret_cast<const bf16*>(pairs_ + offset(k / 2, column));
    tiles.load(tile, in_local(first), 2 * kPitch);
  }

  // Eight of a column's weights, where the tiles do not take VNNI.
  JM_INLINE Word word_of(unsigned column, unsigned word) const {
    return reinterpret_cast<const Word*>(pairs_ + offset(0, column))[word];
  }

 private:
  JM_INLINE static unsigned offset(unsigned pair, unsigned column) {
    if constexpr (is_vnni) return (column / kTileN * kPairs + pair) * kPitch + column % kTileN;
    return column * kPitch + pair;
  }

  JM_INLINE void store(const std::uint32_t (&pairs)[kPairs], unsigned column) const {
    if constexpr (is_vnni) {
      unrolled<kPairs>([&](int i) JM_LAMBDA { pairs_[offset(i, column)] = pairs[i]; });
    } else {
      unrolled<kPairs / 4>([&](int i) JM_LAMBDA {
        const std::uint32_t* four = pairs + 4 * i;
        reinterpret_cast<Word*>(pairs_ + offset(0, column))[i] =
            Word{four[0], four[1], four[2], four[3]};
      });
    }
  }

  JM_INLINE static std::uint32_t both(Pair<std::uint32_t> weights) {
    if constexpr (!kHasBf16Conversion) return bf16_pair(weights.even, weights.odd);
    return narrow_bits<bf16>(weights.even) | std::uint32_t{narrow_bits<bf16>(weights.odd)} << 16;
  }

  std::uint32_t* pairs_;
};

template <class Config>
KernelInfo describe_as(std::string name, std::string summary, std::vector<Knob> knobs) {
  return {.name = std::move(name),
          .summary = std::move(summary),
          .family = Config::Arch::family,
          .engine = Config::Tiles::engine,
          .tile = Config::tile,
          .sub_group_block = Config::block,
          .knobs = std::move(knobs),
          .min_architecture = Config::Arch::min_architecture};
}

}  // namespace jm::lowbit::gpu
