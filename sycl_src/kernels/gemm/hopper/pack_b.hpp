// Packs B so that a stage's share of it is one run of bytes, already swizzled for wgmma.
//
// The order is: matrix, block of columns, slice of K, column, and that column's 128 bytes of K.
#pragma once

#include "kernels/common/gpu/realign.hpp"
#include "ptx/wgmma.hpp"

namespace jm::hopper {

using ptx::kRowBytes;

template <class Element>
struct PackB {
  static constexpr int kRowWords = kRowBytes / sizeof(Word);

  struct Args {
    Operand columns;  // B transposed
    Index n, k, across, slices;
    Word* target;
  };
  static constexpr auto properties = syclex::properties{};

  static Launch of(Operand b, Index batch, Index k, Index n, Shape block, void* target) {
    const Index across = ceil_div(n, block.n);
    const Index slices = round_up(k, block.k) * sizeof(Element) / kRowBytes;
    return launch<PackB>({b.transposed(), n, k, across, slices, static_cast<Word*>(target)},
                         {batch * across * slices, block.n});
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte*) {
    const Index slice = item.get_group(0) % args.slices, block = item.get_group(0) / args.slices;
    const int own = item.get_local_id(0);
    const Index column = block % args.across * item.get_local_range(0) + own;
    for (int word = 0; word < kRowWords; ++word) {
      args.target[item.get_global_id(0) * kRowWords + (word ^ own % 8)] =
          gather_word<Element>(args.columns, block / args.across, column,
                               (slice * kRowWords + word) * per_word<Element>, args.n, args.k);
    }
  }
};

}  // namespace jm::hopper
