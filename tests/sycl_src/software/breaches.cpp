// A plain program that breaks one rule after another, and prints what the emulator says of each.
// It leaves the last breach for the emulator to find, and then aborts if it is given an argument.
#include <iostream>
#include <sycl/sycl.hpp>

using namespace sycl::ext::oneapi::experimental::matrix;
using namespace sycl::access;
using bf16 = sycl::ext::oneapi::bfloat16;
namespace intel = sycl::ext::intel::experimental::matrix;

template <class T>
auto global(T* address) {
  return sycl::address_space_cast<address_space::global_space, decorated::no>(address);
}

struct Case {
  const char* name;
  enum { plain, checked, checked_in_local, odd_lanes, mad, packed, copy, prefetch, by_place } call;
  int offset = 0, stride = 64, height = 16, width = 64, column = 0, by_lane = 0, fill_by_lane = 0;
  layout order = layout::row_major;
  int lanes = LANES;
};

void run(sycl::queue& queue, bf16* data, Case c) {
  queue.submit([&](sycl::handler& handler) {
    const sycl::local_accessor<bf16> slm(16 * 64, handler);
    handler.parallel_for(sycl::nd_range<1>(c.lanes, c.lanes), [=](sycl::nd_item<1> item) {
      const sycl::sub_group sg = item.get_sub_group();
      const int lane = sg.get_local_linear_id(), stride = c.stride + c.by_lane * lane;
      const auto first = global(data + c.offset);
      joint_matrix<sycl::sub_group, bf16, use::a, 16, 16, layout::row_major> a;
      joint_matrix<sycl::sub_group, bf16, use::b, 16, 4, layout::ext_intel_packed> b;
      joint_matrix<sycl::sub_group, float, use::accumulator, 16, 4> narrow;
      joint_matrix<sycl::sub_group, bf16, use::accumulator, 16, 16> sum;
      joint_matrix_fill(sg, narrow, c.fill_by_lane * lane);
      if (c.call == Case::plain) joint_matrix_load(sg, sum, first, stride, c.order);
      if (c.call == Case::odd_lanes && lane % 2) joint_matrix_load(sg, a, first, 64);
      if (c.call == Case::checked) {
        intel::joint_matrix_load_checked(sg, a, first, stride, c.height, c.width, 0, c.column);
      }
      if (c.call == Case::checked_in_local) {
        intel::joint_matrix_load_checked(sg, a, slm.get_multi_ptr<decorated::no>(), 64, 8, 64, 0,
                                         0);
      }
      if (c.call == Case::mad) joint_matrix_mad(sg, narrow, a, b, narrow);
      if (c.call == Case::packed) joint_matrix_load(sg, b, first, stride);
      if (c.call == Case::copy) joint_matrix_copy(sg, a, sum);
      if (c.call == Case::prefetch) joint_matrix_prefetch<8, 16>(sg, data, stride, c.order);
      if (c.call == Case::by_place)
        intel::joint_matrix_apply(sg, narrow, [](float&, size_t, size_t) {});
    });
  });
  queue.wait();
}

int main(int count, char**) {
  sycl::queue queue;
  bf16* data = sycl::aligned_alloc_shared<bf16>(256, 1 << 16, queue);
  const Case cases[] = {
      {"none", Case::plain},
      {"combination", Case::mad},
      {.name = "sub-group size", .call = Case::plain, .lanes = 4},
      {"absent lanes", Case::odd_lanes},
      {.name = "stride by lane", .call = Case::plain, .by_lane = 8},
      {.name = "value by lane", .call = Case::plain, .fill_by_lane = 1},
      {.name = "alignment", .call = Case::plain, .offset = 3},
      {.name = "stride", .call = Case::plain, .stride = 65},
      {.name = "overlap", .call = Case::plain, .stride = 8},
      {.name = "short stride", .call = Case::plain, .stride = 16},
      {.name = "cut off", .call = Case::plain, .offset = 24, .stride = 32},
      {.name = "accumulator layout", .call = Case::plain, .order = layout::ext_intel_packed},
      {"checked", Case::checked},
      {.name = "checked base", .call = Case::checked, .offset = 16},
      {.name = "checked stride", .call = Case::checked, .stride = 66},
      {.name = "long stride", .call = Case::checked, .stride = 1 << 24, .height = 1},
      {.name = "checked width", .call = Case::checked, .width = 16},
      {.name = "checked column", .call = Case::checked, .column = 1},
      {.name = "checked height", .call = Case::checked, .height = 0},
      {"checked local", Case::checked_in_local},
      {"packed", Case::packed},
      {"copy", Case::copy},
      {"prefetch", Case::prefetch},
      {"coordinates", Case::by_place},
  };
  using namespace jmbench::software;
  for (const Case& each : cases) {
    run(queue, data, each);
    std::cout << each.name << "=" << describe<EmulatedFamily>(*programs_state()) << std::endl;
    *programs_state() = {};
  }
  run(queue, data, cases[1]);
  if (count > 1) std::abort();
}
