// Ways round two faults in DPC++ 2025.3's joint_matrix for AMD (intel/llvm pull request 22681).
// Both stay right with a compiler that has the fix.
#pragma once

#include "core/types.hpp"

namespace jm {

#ifdef __AMDGCN__
constexpr bool kCompilingForAmd = true;
#else
constexpr bool kCompilingForAmd = false;
#endif

// Loads and stores add the sub-group's number to the lane's, which takes every sub-group but the
// first out of its tile. This one always says that it is the first.
struct OnlySubGroup {
  sycl::sub_group group;

  JM_INLINE auto get_group_linear_id() const { return 0u; }
  JM_INLINE auto get_local_range() const { return group.get_local_range(); }
  JM_INLINE auto get_local_linear_id() const { return group.get_local_linear_id(); }
};

// A is loaded transposed. B is loaded rightly, and a lane holds the same elements of A as it does
// of a B that is A's transpose.
template <class Group, class T, size_t m, size_t k, syclex::matrix::layout order, class From>
JM_INLINE void load_a_as_transposed_b(
    Group group, syclex::matrix::joint_matrix<Group, T, syclex::matrix::use::a, m, k, order>& a,
    From source, Index stride) {
  using namespace syclex::matrix;
  constexpr auto flipped = order == layout::row_major ? layout::col_major : layout::row_major;
  joint_matrix<Group, T, use::b, k, m, flipped> b;
  joint_matrix_load(group, b, source, stride);
  a.matrix_impl.wi_marray = b.matrix_impl.wi_marray;
}

}  // namespace jm
