// The CPU's driver refuses a kernel that asks for a size of register file, so here none does.
#pragma once

#include_next <sycl/ext/intel/experimental/grf_size_properties.hpp>

namespace jmbench::software {

// A property without a name does not reach the compiler.
struct IgnoredProperty {
  static constexpr const char* name = "";
  static constexpr std::nullptr_t value = nullptr;
};

template <unsigned size>
using GrfSize = sycl::ext::intel::experimental::grf_size_key::value_t<size>;

}  // namespace jmbench::software

template <>
struct sycl::ext::oneapi::experimental::detail::PropertyMetaInfo<jmbench::software::GrfSize<128>>
    : jmbench::software::IgnoredProperty {};
template <>
struct sycl::ext::oneapi::experimental::detail::PropertyMetaInfo<jmbench::software::GrfSize<256>>
    : jmbench::software::IgnoredProperty {};

#define grf_size_automatic grf_size<256>
