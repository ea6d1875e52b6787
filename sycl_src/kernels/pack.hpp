// Copies a K by N operand into zero-padded panels, on any device.
//
// A panel is `width` columns wide and holds all of K, with `group` consecutive K of a column side
// by side. One panel as wide as N is plain VNNI, or with a group of 1 a padded row-major copy.
#pragma once

#include "core/convert.hpp"
#include "core/entry.hpp"

namespace jm {

struct Panels {
  Index width, padded_k, padded_n;  // padded_n is whole panels, and padded_k whole groups

  Index elements() const { return padded_k * padded_n; }
};

template <class From, class To, int group>
struct Pack {
  static constexpr int kColumnsPerGroup = 64, kRowsPerItem = std::max(32, group);
  static_assert(kRowsPerItem % group == 0, "a work-item writes whole groups");

  struct Args {
    Operand source;
    Index k, n;
    Panels panels;
    To* target;
  };
  static constexpr auto properties = syclex::properties{};

  static Launch of(Operand source, Index batch, Index k, Index n, Panels panels, void* target) {
    const Index groups = batch * ceil_div(panels.padded_k, kRowsPerItem) *
                         ceil_div(panels.padded_n, kColumnsPerGroup);
    return launch<Pack>({source, k, n, panels, static_cast<To*>(target)},
                        {groups, kColumnsPerGroup});
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte*) {
    const auto [width, padded_k, padded_n] = args.panels;
    const Index across = ceil_div(padded_n, kColumnsPerGroup),
                down = ceil_div(padded_k, kRowsPerItem);
    const Index id = item.get_group(0), batch = id / across / down;
    const Index column = id % across * kColumnsPerGroup + item.get_local_id(0);
    if (column >= padded_n) return;

    const Index first_row = id / across % down * kRowsPerItem;
    const Index last_row = sycl::min(first_row + kRowsPerItem, padded_k);
    To* target = args.target + (batch * padded_n + column / width * width) * padded_k +
                 column % width * group;
    for (Index row = first_row; row < last_row; row += group) {
      unrolled<group>([&](int i) JM_LAMBDA {
        const bool inside = row + i < args.k && column < args.n;
        target[row * width + i] =
            inside ? convert<To>(*args.source.template at<From>(batch, row + i, column)) : To{};
      });
    }
  }
};

}  // namespace jm
