// Takes the place of the compiler's header, when software/include comes first on the include path.
// The compiler's own compile-time query, matrix_params, is kept, and names these tiles.
#pragma once

#include "../../../../../device.hpp"
#include "../../../../../intel.hpp"

namespace sycl {
inline namespace _V1 {

namespace ext::oneapi::experimental::matrix {

template <class Group, class T, use Use, size_t Rows, size_t Cols, layout Layout = layout::dynamic>
struct joint_matrix : jmbench::software::oneapi::joint_matrix<Group, T, Use, Rows, Cols, Layout> {
  JMBENCH_INLINE joint_matrix() {}
  joint_matrix(const joint_matrix&) = delete;
  joint_matrix& operator=(const joint_matrix&) = delete;
};

using jmbench::software::oneapi::joint_matrix_apply;
using jmbench::software::oneapi::joint_matrix_copy;
using jmbench::software::oneapi::joint_matrix_fill;
using jmbench::software::oneapi::joint_matrix_load;
using jmbench::software::oneapi::joint_matrix_mad;
using jmbench::software::oneapi::joint_matrix_prefetch;
using jmbench::software::oneapi::joint_matrix_store;
using jmbench::software::oneapi::round_to_tf32;

}  // namespace ext::oneapi::experimental::matrix

namespace ext::intel::experimental::matrix {

using namespace ext::oneapi::experimental::matrix;
using jmbench::software::intel::joint_matrix_apply;
using jmbench::software::intel::joint_matrix_fill_checked;
using jmbench::software::intel::joint_matrix_load_checked;
using jmbench::software::intel::joint_matrix_store;
using jmbench::software::intel::joint_matrix_store_checked;

}  // namespace ext::intel::experimental::matrix

}  // namespace _V1
}  // namespace sycl
