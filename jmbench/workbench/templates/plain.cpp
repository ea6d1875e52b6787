// A GEMM in plain joint_matrix: each sub-group computes one tile of C. Its tile, 8x16x16, is one
// that AMX, PVC and Battlemage have.
//
//   jmbench --kernel-file my_gemm.cpp --size 512                 check and time it
//   jmbench --kernel-file my_gemm.cpp --size 128 --emulate pvc   prove it for another family
#include <sycl/sycl.hpp>

using namespace sycl::ext::oneapi::experimental::matrix;
using bf16 = sycl::ext::oneapi::bfloat16;

template <class T>
auto global(T* address) {
  using namespace sycl::access;
  return sycl::address_space_cast<address_space::global_space, decorated::no>(address);
}

constexpr size_t tm = 8, tn = 16, tk = 16, lanes = 16;
constexpr bool gemm_b_is_packed = true;              // jmbench then packs B, outside the timing
constexpr int gemm_multiples[3] = {tm, tn, 2 * tk};  // of M, N and K; other shapes are skipped

void gemm(sycl::queue& q, bf16* a, bf16* b, float* c, size_t m, size_t n, size_t k) {
  const sycl::nd_range<2> grid({m / tm, n / tn * lanes}, {1, lanes});
  q.parallel_for(grid, [=](sycl::nd_item<2> item) [[sycl::reqd_sub_group_size(lanes)]] {
    const sycl::sub_group sg = item.get_sub_group();
    const size_t top = item.get_group(0) * tm, left = item.get_group(1) * tn;
    joint_matrix<sycl::sub_group, bf16, use::a, tm, tk, layout::row_major> ta;
    joint_matrix<sycl::sub_group, bf16, use::b, tk, tn, layout::ext_intel_packed> tb;
    joint_matrix<sycl::sub_group, float, use::accumulator, tm, tn> tc;

    joint_matrix_fill(sg, tc, 0.f);
    for (size_t i = 0; i < k; i += tk) {
      joint_matrix_load(sg, ta, global(a + top * k + i), k);
      joint_matrix_load(sg, tb, global(b + i * n + 2 * left), 2 * n);
      joint_matrix_mad(sg, tc, ta, tb, tc);
    }
    joint_matrix_store(sg, tc, global(c + top * n + left), n, layout::row_major);
  });
}
