// The launch loop. It runs here so that the interpreter is no part of any figure.
#pragma once

#include <chrono>
#include <thread>

#include "binding/direct.hpp"
#include "binding/queue.hpp"
#include "core/plan.hpp"

namespace jm {

// Runs the launches `iterations` times on an in-order queue. Returns the milliseconds from the
// first one's start to the last one's end, by the device's clock and by the host's.
template <class AnyLaunch>
std::pair<double, double> time_launches(const py::capsule& capsule,
                                        const std::vector<AnyLaunch>& launches, Index iterations) {
  sycl::queue& queue = queue_in(capsule);
  const py::gil_scoped_release release;
  using Clock = std::chrono::steady_clock;
  namespace profiling = sycl::info::event_profiling;
  // An event with its timestamps adds a third to the cost of a launch, and only two are needed.
  std::vector<AnyLaunch> untimed = launches;
  for (Launch& launch : untimed) launch.needs_event = false;
  std::optional<sycl::event> first, last;
  const auto start = Clock::now();
  for (Index i = 0; i < iterations; ++i) {
    for (std::size_t j = 0; j < launches.size(); ++j) {
      const bool is_last = i + 1 == iterations && j + 1 == launches.size();
      const Launch& launch = !first || is_last ? launches[j] : untimed[j];
      last = launch.submit(queue, launch);
      if (!first) first = last;
    }
  }
  queue.wait_and_throw();
  const double wall_ms = std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  if (!first || !queue.has_property<sycl::property::queue::enable_profiling>()) {
    return {wall_ms, wall_ms};
  }
  const auto nanoseconds = last->get_profiling_info<profiling::command_end>() -
                           first->get_profiling_info<profiling::command_start>();
  // More than the host saw means that the device's counter has wrapped.
  return {std::min(nanoseconds * 1e-6, wall_ms), wall_ms};
}

// Reads a buffer with every core, which pushes all else out of the CPU's caches.
inline void sweep_host_caches(std::uintptr_t address, Index bytes, int threads) {
  const Index share = bytes / threads;
  std::vector<std::jthread> readers;
  for (int i = 0; i < threads; ++i) {
    readers.emplace_back(
        [first = reinterpret_cast<const volatile char*>(address) + i * share, share] {
          for (Index offset = 0; offset < share; offset += 64) (void)first[offset];
        });
  }
}

inline void bind_timing(py::module_& module) {
  module.def("time_launches", &time_launches<Launch>);
  module.def("time_launches", &time_launches<DirectLaunch>);
  module.def("compile", [](const py::capsule& capsule, const Launch& launch) {
    launch.compile(queue_in(capsule));
  });
  // dpctl can copy only to the start of an allocation, and only from a writable array.
  module.def("copy",
             [](const py::capsule& capsule, std::uintptr_t to, std::uintptr_t from, Index bytes) {
               queue_in(capsule)
                   .memcpy(reinterpret_cast<void*>(to), reinterpret_cast<void*>(from), bytes)
                   .wait_and_throw();
             });
  module.def("sweep_host_caches", &sweep_host_caches, py::call_guard<py::gil_scoped_release>());
}

}  // namespace jm
