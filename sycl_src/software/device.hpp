// Makes the CPU answer a plain program's questions about matrix hardware as the family would.
#pragma once

#include <algorithm>
#include <sycl/device.hpp>
#include <sycl/device_selector.hpp>
#include <vector>

#include "program.hpp"

template <>
JMBENCH_INLINE auto
sycl::device::get_info<sycl::ext::oneapi::experimental::info::device::matrix_combinations>() const
    -> std::vector<ext::oneapi::experimental::matrix::combination> {
  using namespace jmbench::software;
  const auto most = [](Extent extent) -> size_t { return extent.or_less ? extent.most : 0; };
  const auto only = [](Extent extent) -> size_t { return extent.or_less ? 0 : extent.most; };
  std::vector<ext::oneapi::experimental::matrix::combination> rows;
  EmulatedFamily::combinations([&](Types types, Sizes sizes) {
    const auto [m, n, k] = sizes;
    rows.push_back(
        {most(m), most(n), most(k), only(m), only(n), only(k), types.a, types.b, types.c, types.d});
  });
  return rows;
}

template <>
JMBENCH_INLINE auto
sycl::device::get_info<sycl::ext::oneapi::experimental::info::device::architecture>() const
    -> ext::oneapi::experimental::architecture {
  return jmbench::software::EmulatedFamily::architecture;
}

// The program's own definitions of these take the place of the runtime's.
JMBENCH_INLINE bool sycl::device::ext_oneapi_architecture_is(
    ext::oneapi::experimental::architecture wanted) {
  return wanted == jmbench::software::EmulatedFamily::architecture;
}

JMBENCH_INLINE bool sycl::device::has(aspect wanted) const {
  if (wanted == aspect::ext_intel_matrix) {
    return jmbench::software::EmulatedFamily::has_intel_extension;
  }
  const std::vector<aspect> all = get_info<info::device::aspects>();
  return std::find(all.begin(), all.end(), wanted) != all.end();
}

inline int sycl::gpu_selector_v(const device& candidate) { return cpu_selector_v(candidate); }
