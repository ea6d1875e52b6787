// What dpctl cannot ask a device.
#pragma once

#include "binding/queue.hpp"
#include "core/watch.hpp"

namespace jm {

inline const char* name_of(sycl::ext::oneapi::experimental::matrix::matrix_type type) {
  using enum sycl::ext::oneapi::experimental::matrix::matrix_type;
  switch (type) {
    case bf16:
      return "bf16";
    case fp16:
      return "fp16";
    case tf32:
      return "tf32";
    case fp32:
      return "fp32";
    case fp64:
      return "fp64";
    case sint8:
      return "int8";
    case sint16:
      return "int16";
    case sint32:
      return "int32";
    case sint64:
      return "int64";
    case uint8:
      return "uint8";
    case uint16:
      return "uint16";
    case uint32:
      return "uint32";
    case uint64:
      return "uint64";
    default:
      return "unknown";
  }
}

inline py::list matrix_combinations(const py::capsule& queue) {
  using namespace py::literals;
  using Query = sycl::ext::oneapi::experimental::info::device::matrix_combinations;
  py::list rows;
  for (const auto& row : queue_in(queue).get_device().get_info<Query>()) {
    rows.append(py::dict("max_msize"_a = row.max_msize, "max_nsize"_a = row.max_nsize,
                         "max_ksize"_a = row.max_ksize, "msize"_a = row.msize,
                         "nsize"_a = row.nsize, "ksize"_a = row.ksize,
                         "atype"_a = name_of(row.atype), "btype"_a = name_of(row.btype),
                         "ctype"_a = name_of(row.ctype), "dtype"_a = name_of(row.dtype)));
  }
  return rows;
}

inline std::string architecture(const py::capsule& queue) {
  const auto value = queue_in(queue).get_device().get_info<syclex::info::device::architecture>();
  // The runtime's own list, so that a newer compiler brings newer names.
#define __SYCL_ARCHITECTURE(name, number) \
  if (value == syclex::architecture::name) return #name;
#define __SYCL_ARCHITECTURE_ALIAS(alias, name)
#include <sycl/ext/oneapi/experimental/device_architecture.def>
#undef __SYCL_ARCHITECTURE
#undef __SYCL_ARCHITECTURE_ALIAS
  return "unknown";
}

// dpctl asks these by way of the default device and a context of every GPU, either of which may fail.
inline py::dict intel_gpu_facts(const py::capsule& queue) {
  namespace info = sycl::ext::intel::info::device;
  using enum sycl::aspect;
  const sycl::device device = queue_in(queue).get_device();
  py::dict facts;
  const auto ask = [&]<class Query>(const char* name, sycl::aspect aspect, Query) {
    facts[name] = py::none();
    try {
      if (device.has(aspect)) facts[name] = device.get_info<Query>();
    } catch (const sycl::exception&) {  // a driver may offer a query and then have no answer
    }
  };
  ask("eu_count", ext_intel_gpu_eu_count, info::gpu_eu_count{});
  ask("threads_per_eu", ext_intel_gpu_hw_threads_per_eu, info::gpu_hw_threads_per_eu{});
  ask("pci_device_id", ext_intel_device_id, info::device_id{});
  ask("pci_address", ext_intel_pci_address, info::pci_address{});
  return facts;
}

// What a family has beyond its combinations. No device can be asked this.
struct Features {
  bool has_intel_extension, has_vnni, has_prefetch, has_checked_access;
  int least_lanes, most_lanes;
};

inline Features features_of(const std::string& name) {
  Features features{};
  software::with_family(name, [&](auto family) {
    features = {family.has_intel_extension, family.has_vnni,    family.has_prefetch,
                family.has_checked_access,  family.least_lanes, family.most_lanes};
  });
  return features;
}

inline void bind_queries(py::module_& module) {
  py::class_<Features>(module, "Features")
      .def_readonly("has_intel_extension", &Features::has_intel_extension)
      .def_readonly("has_vnni", &Features::has_vnni)
      .def_readonly("has_prefetch", &Features::has_prefetch)
      .def_readonly("has_checked_access", &Features::has_checked_access)
      .def_readonly("least_lanes", &Features::least_lanes)
      .def_readonly("most_lanes", &Features::most_lanes);
  module.def("features_of", &features_of);
  module.def("matrix_combinations", &matrix_combinations);
  module.def("architecture", &architecture);
  module.def("intel_gpu_facts", &intel_gpu_facts);
}

}  // namespace jm
