// What the parts of the binding share.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <sycl/sycl.hpp>

namespace jm {

namespace py = pybind11;

// dpctl's capsule holds a sycl::queue*.
inline sycl::queue& queue_in(const py::capsule& capsule) {
  return *capsule.get_pointer<sycl::queue>();
}

}  // namespace jm
