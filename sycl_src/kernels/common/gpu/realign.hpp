// Copies a batch of matrices, however they lie, into zero-padded rows of whole 16-byte words.
//
// It runs inside the timing when A is ragged or transposed, so it moves whole words where it can.
#pragma once

#include "core/entry.hpp"
#include "core/vector.hpp"
#include "tile/vocabulary.hpp"

namespace jm {

using Word = Vector<std::uint32_t, 4>;

template <class Element>
constexpr int per_word = sizeof(Word) / sizeof(Element);

// The word that starts at (row, column), with zeros for whatever lies outside the matrix.
template <class Element>
JM_INLINE Word gather_word(const Operand& source, Index matrix, Index row, Index column, Index rows,
                           Index columns) {
  using Bits = BitsOf<Element>;
  Word word = 0;
  if (row >= rows) return word;
  const Bits* first = in_global(source.at<Bits>(matrix, row, column)).get_raw();
  unrolled<per_word<Bits>>([&](int i) JM_LAMBDA {
    const std::uint32_t bits = column + i < columns ? first[i * source.column_stride] : 0;
    const int byte = i * sizeof(Bits);
    word[byte / 4] |= bits << (byte % 4 * 8);
  });
  return word;
}

// Sixteen bytes from byte `shift` on, of which only the first `kept` are not cleared.
JM_INLINE Word cut_word(Word low, Word high, int shift, int kept) {
  std::uint32_t parts[] = {low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]};
  unrolled<6>([&](int i) JM_LAMBDA { parts[i] = shift & 8 ? parts[i + 2] : parts[i]; });
  unrolled<5>([&](int i) JM_LAMBDA { parts[i] = shift & 4 ? parts[i + 1] : parts[i]; });
  Word word;
  unrolled<4>([&](int i) JM_LAMBDA {
    word[i] = (std::uint64_t{parts[i + 1]} << 32 | parts[i]) >> shift % 4 * 8;
  });
  if (kept >= int{sizeof(Word)}) return word;
  unrolled<4>([&](int i) JM_LAMBDA {
    word[i] &= (std::uint64_t{1} << 8 * sycl::clamp(kept - 4 * i, 0, 4)) - 1;
  });
  return word;
}

struct StartsInOrder {
  JM_INLINE static void wait_for_launch_ahead() {}
};

template <class Element, class Start = StartsInOrder>
struct Realign {
  struct Size {
    Index rows, columns;
  };
  struct Job {
    Operand source;
    Size size, padded;
    Word* target;
    std::uint32_t down, across;  // patches, one for each work-group
  };

  static Launch of(Operand source, Index batch, Size size, Size padded, void* target) {
    const Job job{source, size, padded, static_cast<Word*>(target)};
    return source.column_stride == 1 ? launch_as<FromRows>(job, batch)
                                     : launch_as<FromColumns>(job, batch);
  }

  // How a kernel reads the copy.
  static Operand copy_of(Operand source, Size padded, const void* target) {
    return {target, source.batch_stride ? padded.rows * padded.columns : 0, padded.columns, 1};
  }

  // A run of work-items takes a stretch of one row, and cuts each word out of two aligned ones.
  struct FromRows {
    using Args = Job;
    static constexpr auto properties = syclex::properties{};
    static constexpr int kRun = 32, kEach = 3, rows = 8, words = kRun * kEach;

    JM_INLINE static void run(const Job& job, Item item, std::byte*) {
      const unsigned id = item.get_local_id(0);
      const Spot spot = spot_of<FromRows>(job, item, id / kRun, id % kRun);
      const Element* first = job.source.template at<Element>(spot.matrix, spot.row, spot.column);
      const int shift = reinterpret_cast<std::uintptr_t>(first) % sizeof(Word);
      const auto* aligned =
          in_global(reinterpret_cast<const Word*>(reinterpret_cast<const char*>(first) - shift))
              .get_raw();
      const auto bytes_in = [](Index elements) JM_LAMBDA {
        return int(std::clamp<Index>(elements, 0, 1 << 20) * sizeof(Element));
      };
      const int in_row = spot.row < job.size.rows ? bytes_in(job.size.columns - spot.column) : 0;
      const int in_matrix = bytes_in((job.size.rows - spot.row) * job.size.columns - spot.column);
      const int in_copy =
          spot.row < job.padded.rows ? bytes_in(job.padded.columns - spot.column) : 0;
      constexpr int kApart = kRun * sizeof(Word), kPair = 2 * sizeof(Word);

      Start::wait_for_launch_ahead();
      Word low[kEach] = {}, high[kEach] = {};
      unrolled<kEach>([&](int i) JM_LAMBDA {
        if (i * kApart >= in_row || i * kApart + kPair > in_matrix) return;
        low[i] = aligned[i * kRun];
        high[i] = aligned[i * kRun + 1];
      });
      unrolled<kEach>([&](int i) JM_LAMBDA {
        if (i * kApart >= in_copy) return;
        spot.target[i * kRun] = cut_word(low[i], high[i], shift, in_row - i * kApart);
      });
      // A pair of words at the very end of a matrix might reach past its buffer.
#pragma nounroll
      for (int i = 0; i < kEach && i * kApart < in_row; ++i) {
        if (i * kApart + kPair <= in_matrix) continue;
        spot.target[i * kRun] = gather_word<Element>(job.source, spot.matrix, spot.row,
                                                     spot.column + i * kRun * per_word<Element>,
                                                     job.size.rows, job.size.columns);
      }
    }
  };

  // Sixteen rows by two words make whole 32-byte sectors for both the loads and the stores.
  struct FromColumns {
    using Args = Job;
    static constexpr auto properties = syclex::properties{};
    static constexpr int rows = 64, words = 4;

    JM_INLINE static void run(const Job& job, Item item, std::byte*) {
      const unsigned id = item.get_local_id(0);
      const Spot spot =
          spot_of<FromColumns>(job, item, id / 2 % rows, id / (2 * rows) * 2 + id % 2);
      Start::wait_for_launch_ahead();
      if (spot.row >= job.padded.rows || spot.column >= job.padded.columns) return;
      *spot.target = gather_word<Element>(job.source, spot.matrix, spot.row, spot.column,
                                          job.size.rows, job.size.columns);
    }
  };

 private:
  static constexpr int kGroupSize = 256;

  struct Spot {
    Index matrix, row, column;
    Word* target;
  };

  template <class Kernel>
  static Launch launch_as(Job job, Index batch) {
    job.down = ceil_div(job.padded.rows, Kernel::rows);
    job.across = ceil_div(job.padded.columns, Kernel::words * per_word<Element>);
    return launch<Kernel>(job, {batch * job.down * job.across, kGroupSize});
  }

  template <class Kernel>
  JM_INLINE static Spot spot_of(const Job& job, Item item, unsigned own_row, unsigned own_word) {
    const std::uint32_t patch = item.get_group(0), strip = patch / job.across;
    const Index matrix = strip / job.down, row = strip % job.down * Kernel::rows + own_row;
    const Index word = patch % job.across * Kernel::words + own_word;
    const Index pitch = std::uint64_t(job.padded.columns) / per_word<Element>;
    return {matrix, row, word * per_word<Element>,
            in_global(job.target).get_raw() + (matrix * job.padded.rows + row) * pitch + word};
  }
};

}  // namespace jm
