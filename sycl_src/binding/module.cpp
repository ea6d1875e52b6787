// The Python module: query a device, list and plan kernels, launch and time them. No kernel code.
#include <pybind11/pybind11.h>

#include "binding/direct.hpp"
#include "binding/plans.hpp"
#include "binding/queries.hpp"
#include "binding/timing.hpp"

PYBIND11_MODULE(_native, module) {
  jm::bind_queries(module);
  jm::bind_plans(module);
  jm::bind_direct(module);
  jm::bind_timing(module);
}
