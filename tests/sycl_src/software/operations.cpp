// A plain program for a PVC, which prints a line for each operation that it checks.
#include <iostream>
#include <set>
#include <sycl/sycl.hpp>

namespace syclex = sycl::ext::oneapi::experimental;
namespace intel = sycl::ext::intel::experimental::matrix;
namespace jm = syclex::matrix;  // a common name, which the emulator must leave free
using bf16 = sycl::ext::oneapi::bfloat16;
using jm::layout;
using jm::use;
using sycl::sub_group;

constexpr int kStride = 128, kSize = 64 * kStride, kLanes = 16;
constexpr auto kRows = layout::row_major, kColumns = layout::col_major;
constexpr auto kPacked = layout::ext_intel_packed;

template <class T, int m = 8, int n = 16>
using Accumulator = jm::joint_matrix<sub_group, T, use::accumulator, m, n>;

template <class T>
auto global(T* address) {
  using namespace sycl::access;
  return sycl::address_space_cast<address_space::global_space, decorated::no>(address);
}

sycl::queue& queue() {
  static sycl::queue only(sycl::gpu_selector_v);
  return only;
}

// Small whole numbers, which every type holds exactly. Signed types get negative ones too.
template <class T>
T* numbers(unsigned seed) {
  T* data = sycl::aligned_alloc_shared<T>(64, kSize, queue());
  for (int i = 0; i < kSize; ++i) {
    const int small = ((i + 1) * 2654435761u + seed * 40503u) % 65521 % 5;
    data[i] = std::is_unsigned_v<T> ? 250 + small : small - 2;
  }
  return data;
}

template <class T>
T& at(T* data, layout order, int row, int column) {
  const int packed = order == kPacked ? 4 / sizeof(T) : 1;
  if (order == kColumns) return data[column * kStride + row];
  return data[row / packed * kStride + column * packed + row % packed];
}

template <class Body>
void on_a_sub_group(Body body, int lanes = kLanes) {
  queue().parallel_for(sycl::nd_range<1>(lanes, lanes), body).wait();
}

template <class Holds>
void report(const char* name, int rows, int columns, Holds holds) {
  bool all = true;
  for (int i = 0; i < rows * columns; ++i) all &= holds(i / columns, i % columns);
  std::cout << name << (all ? ": right\n" : ": wrong\n");
}

template <class A, class B, class C, class D, int m, int k, layout a_order, layout b_order,
          int lanes = kLanes, class Operand = A>
void product(const char* name, layout c_order) {
  using Other = std::conditional_t<std::is_same_v<Operand, A>, B, Operand>;
  A* a = numbers<A>(1);
  B* b = numbers<B>(2);
  C* c = numbers<C>(3);
  D* d = numbers<D>(4);
  on_a_sub_group(
      [=](sycl::nd_item<1> item) [[sycl::reqd_sub_group_size(lanes)]] {
        const sub_group sg = item.get_sub_group();
        jm::joint_matrix<sub_group, Operand, use::a, m, k, a_order> ta;
        jm::joint_matrix<sub_group, Other, use::b, k, 16, b_order> tb;
        Accumulator<C, m> tc;
        Accumulator<D, m> td;
        jm::joint_matrix_prefetch<m, k>(sg, a, kStride, a_order);
        joint_matrix_load(sg, ta, global<const A>(a), kStride);
        joint_matrix_load(sg, tb, syclex::annotated_ptr{b}, kStride);
        joint_matrix_load(sg, tc, global(c), kStride, c_order);
        joint_matrix_mad(sg, td, ta, tb, tc);
        joint_matrix_store(sg, td, syclex::annotated_ptr{d}, kStride, c_order);
      },
      lanes);
  report(name, m, 16, [&](int row, int column) {
    double sum = at(c, c_order, row, column);
    for (int i = 0; i < k; ++i) sum += double(at(a, a_order, row, i)) * at(b, b_order, i, column);
    return at(d, c_order, row, column) == sum;
  });
}

void by_element() {
  float *in = numbers<float>(1), *out = numbers<float>(2), *lanes = numbers<float>(3);
  float* unwritten = numbers<float>(4);
  bf16 *as_a = numbers<bf16>(5), *as_b = numbers<bf16>(6);
  int* calls = sycl::malloc_shared<int>(kLanes, queue());
  queue().submit([&](sycl::handler& handler) {
    const sycl::local_accessor<float> slm(8 * 16, handler);
    const auto body = [=](sycl::nd_item<1> item) [[sycl::reqd_sub_group_size(kLanes)]] {
      const sub_group sg = item.get_sub_group();
      const int lane = sg.get_local_linear_id();
      const auto local = slm.get_multi_ptr<sycl::access::decorated::no>();
      Accumulator<float> x, y, z;
      jm::joint_matrix<sub_group, bf16, use::a, 8, 16, kColumns> a;
      jm::joint_matrix<sub_group, bf16, use::b, 8, 16, kPacked> b;
      joint_matrix_store(sg, z, global(unwritten), kStride, kRows);

      joint_matrix_load(sg, x, global(in), kStride, kRows);
      joint_matrix_copy(sg, x, a);
      joint_matrix_apply(sg, a, [](bf16& element) { element = -element; });
      joint_matrix_copy(sg, a, b);
      intel::joint_matrix_store(sg, a, global(as_a), kStride);
      intel::joint_matrix_store(sg, b, global(as_b), kStride);

      joint_matrix_fill(sg, y, 7);
      joint_matrix_apply(sg, x, y, [](const float& from, float& to) { to += from; });
      intel::joint_matrix_apply(sg, y, [](float& element, size_t row, size_t column) {
        element += 1000 * row + 10 * column;
      });
      joint_matrix_store(sg, y, local, 16, kRows);
      sycl::group_barrier(sg);
      joint_matrix_load(sg, z, local, 16, kRows);
      joint_matrix_store(sg, z, global(out), kStride, kRows);

      calls[lane] = 0;
      joint_matrix_apply(sg, z, [&](float& element) { element = lane, ++calls[lane]; });
      joint_matrix_store(sg, z, global(lanes), kStride, kRows);
    };
    handler.parallel_for(sycl::nd_range<1>(kLanes, kLanes), body);
  });
  queue().wait();

  const auto given = [&](int row, int column) { return at(in, kRows, row, column); };
  report("an unwritten tile", 8, 16, [&](int i, int j) {
    return (sycl::bit_cast<unsigned>(at(unwritten, kRows, i, j)) & 0x7fffffff) > 0x7f800000;
  });
  report("copy, apply and store of A", 8, 16,
         [&](int i, int j) { return at(as_a, kColumns, i, j) == -given(i, j); });
  report("copy and store of B", 8, 16,
         [&](int i, int j) { return at(as_b, kPacked, i, j) == -given(i, j); });
  report("fill, apply on two, coordinates and local memory", 8, 16,
         [&](int i, int j) { return at(out, kRows, i, j) == given(i, j) + 7 + 1000 * i + 10 * j; });
  report("apply meets each element once", 1, 1,
         [&](int, int) { return std::accumulate(calls, calls + kLanes, 0) == 8 * 16; });
  report("no row or column keeps to one lane", 8, 16, [&](int i, int j) {
    std::set<float> in_row, in_column;
    for (int column = 0; column < 16; ++column) in_row.insert(at(lanes, kRows, i, column));
    for (int row = 0; row < 8; ++row) in_column.insert(at(lanes, kRows, row, j));
    return in_row.size() > 1 && in_column.size() > 1;
  });
}

void checked() {
  constexpr int kHeight = 13, kWidth = 40;
  float *in = numbers<float>(1), *loaded = numbers<float>(2), *filled = numbers<float>(3);
  float *stored = numbers<float>(4), *before = numbers<float>(4);
  bf16 *b_in = numbers<bf16>(5), *b_out = numbers<bf16>(6), *b_before = numbers<bf16>(6);
  on_a_sub_group([=](sycl::nd_item<1> item) {
    const sub_group sg = item.get_sub_group();
    Accumulator<float> c;
    jm::joint_matrix<sub_group, bf16, use::b, 16, 16, kPacked> b;
    intel::joint_matrix_load_checked(sg, c, global(in), kStride, kRows, kHeight, kWidth, 8, 32);
    joint_matrix_store(sg, c, global(loaded), kStride, kRows);
    intel::joint_matrix_fill_checked(sg, c, 9, kHeight, kWidth, -2, 32);
    joint_matrix_store(sg, c, global(filled), kStride, kRows);
    joint_matrix_fill(sg, c, 9);
    intel::joint_matrix_store_checked(sg, c, global(stored), kStride, kRows, kHeight, kWidth, 8,
                                      32);
    intel::joint_matrix_load_checked(sg, b, global(b_in), kStride, kHeight, kWidth, 8, 32);
    intel::joint_matrix_store_checked(sg, b, global(b_out), kStride, 7, 64, 0, 0);
  });
  report("load_checked", 8, 16, [&](int i, int j) {
    return at(loaded, kRows, i, j) == (i < 5 && j < 8 ? at(in, kRows, 8 + i, 32 + j) : 0);
  });
  report("fill_checked", 8, 16,
         [&](int i, int j) { return at(filled, kRows, i, j) == (i >= 2 && j < 8 ? 9 : 0); });
  report("store_checked", 32, 64, [&](int i, int j) {
    const bool is_inside = i >= 8 && i < kHeight && j >= 32 && j < kWidth;
    return at(stored, kRows, i, j) == (is_inside ? 9 : at(before, kRows, i, j));
  });
  report("checked load and store of a packed B", 16, 16, [&](int i, int j) {
    const bf16 read = i < 10 && j < 4 ? at(b_in, kPacked, 16 + i, 16 + j) : bf16(0);
    return at(b_out, kPacked, i, j) == (i < 14 ? read : at(b_before, kPacked, i, j));
  });
}

void queries() {
  sycl::device device = queue().get_device();
  const auto architecture = device.get_info<syclex::info::device::architecture>();
  std::cout << device.get_info<syclex::info::device::matrix_combinations>().size()
            << " combinations\n";
  report("queries", 1, 1, [&](int, int) {
    return architecture == syclex::architecture::ARCHITECTURE &&
           device.ext_oneapi_architecture_is(architecture) &&
           device.has(sycl::aspect::ext_intel_matrix) && device.has(sycl::aspect::fp64) &&
           !device.has(sycl::aspect::accelerator);
  });
  using Usual = jm::matrix_params<syclex::architecture::intel_gpu_pvc, int8_t, int8_t, int, int>;
  static_assert(std::is_same_v<Usual::joint_matrix_c<sub_group>, Accumulator<int, Usual::M>>);
}

int main() {
  queries();
  product<bf16, bf16, float, float, 8, 16, kRows, kPacked>("bf16, packed", kRows);
  product<sycl::half, sycl::half, float, float, 3, 16, kColumns, kRows>("fp16, by columns",
                                                                        kColumns);
  product<uint8_t, int8_t, int, int, 8, 32, kRows, kPacked, 32>("int8 on 32 lanes", kRows);
  by_element();
  report("round_to_tf32", 1, 1, [](int, int) {
    return jm::round_to_tf32(1 + 0x1p-11f) == 1 && jm::round_to_tf32(1 + 0x3p-11f) == 1 + 0x1p-9f &&
           jm::round_to_tf32(1 + 0x3p-12f) == 1 + 0x1p-10f;
  });
  product<bf16, bf16, float, bf16, 16, 16, kRows, kColumns>("D of another type than C", kRows);
  product<float, float, float, float, 8, 8, kRows, kRows, 16, jm::precision::tf32>("tf32", kRows);
  checked();
  return 42;
}
