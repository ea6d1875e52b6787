// Packs B so that a stage's share of it is one run of bytes, already swizzled for wgmma.
//
// The order is: matrix, block of columns, step of K, column, and that column's 128 bytes of K.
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
    Index n, k, across, steps;
    Word* target;
  };
  static constexpr auto properties = syclex::properties{};

  static Launch of(Operand b, Index batch, Index k, Index n, int width, void* target) {
    const Index across = ceil_div(n, width), steps = ceil_div(k, kRowWords * per_word<Element>);
    return launch<PackB>({b.transposed(), n, k, across, steps, static_cast<Word*>(target)},
                         {batch * across * steps, width});
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte*) {
    const Index step = item.get_group(0) % args.steps, block = item.get_group(0) / args.steps;
    const int own = item.get_local_id(0);
    const Index column = block % args.across * item.get_local_range(0) + own;
    for (int word = 0; word < kRowWords; ++word) {
      args.target[item.get_global_id(0) * kRowWords + (word ^ own % 8)] =
          gather_word<Element>(args.columns, block / args.across, column,
                               (step * kRowWords + word) * per_word<Element>, args.n, args.k);
    }
  }
};

}  // namespace jm::hopper
