// One step's rows of K or V, as a sub-group's tiles load them.
#pragma once

#include "kernels/common/gpu/realign.hpp"

namespace jm::attention {

// Straight from where they lie.
struct RowsInPlace {
  struct Local {};
  const bf16* first;
  int stride;

  JM_INLINE RowsInPlace(Local&, sycl::sub_group, int head_size) : stride(head_size) {}

  JM_INLINE void fetch(const bf16* rows) { next_ = rows; }
  JM_INLINE void advance() { first = next_; }
  JM_INLINE auto at(int row, int column) const { return in_global(first + row * stride + column); }

 private:
  const bf16* next_;
};

// NVIDIA's tile loads take a few bytes from each of many lines, which global memory serves badly.
// So the next rows wait in registers, as whole words, while these are read from local memory.
template <int rows, int most_columns, int lanes>
struct RowsThroughLocal {
  static constexpr int kWords = most_columns / per_word<bf16>, kEach = rows * kWords / lanes;
  static constexpr int stride = (kWords + 1) * per_word<bf16>;  // rows start in different banks
  struct alignas(32) Local {
    Word words[rows][kWords + 1];
  };

  JM_INLINE RowsThroughLocal(Local& local, sycl::sub_group group, int head_size)
      : local_(local), group_(group), is_half_(head_size < most_columns) {}

  JM_INLINE void fetch(const bf16* first) {
    const Word* words = in_global(reinterpret_cast<const Word*>(first)).get_raw();
    for_own([&](int i, unsigned word) JM_LAMBDA { next_[i] = words[word]; });
  }

  JM_INLINE void advance() {
    const unsigned across = is_half_ ? kWords / 2 : kWords, lane = group_.get_local_linear_id();
    Word* own = &local_.words[lane / across][lane % across];
    sycl::group_barrier(group_);
    for_own([&](int i, unsigned)
                JM_LAMBDA { own[i * (lanes / across) * (kWords + 1)] = next_[i]; });
    sycl::group_barrier(group_);
  }

  JM_INLINE auto at(int row, int column) const {
    return in_local(reinterpret_cast<const bf16*>(local_.words[row]) + column);
  }

 private:
  JM_INLINE void for_own(auto visit) const {
    unrolled<kEach>([&](int i) JM_LAMBDA {
      if (i < kEach / 2 || !is_half_) visit(i, i * lanes + group_.get_local_linear_id());
    });
  }

  Local& local_;
  sycl::sub_group group_;
  bool is_half_;
  Word next_[kEach];
};

}  // namespace jm::attention
