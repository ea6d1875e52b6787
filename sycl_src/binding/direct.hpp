// Launches a kernel from its saved SPIR-V. The runtime then does not look the device up in its
// table of tiles, which is how it refuses a card that is newer than itself.
#pragma once

#include "binding/queue.hpp"
#include "core/plan.hpp"

namespace jm {

struct DirectLaunch : Launch {
  sycl::kernel kernel;
  unsigned parameters;  // of Entry's two; the compiler drops one that the kernel does not use
};

inline sycl::event submit_directly(sycl::queue& queue, const Launch& base) {
  const auto& launch = static_cast<const DirectLaunch&>(base);
  const auto command = [&](sycl::handler& handler) {
    const auto [groups, group_size, local_bytes] = launch.grid;
    if (launch.parameters > 0) {
      handler.set_arg(0, syclex::raw_kernel_arg(launch.args.data(), launch.args.size()));
    }
    if (launch.parameters > 1) {
      handler.set_arg(1, sycl::local_accessor<char>(std::max<Index>(local_bytes, 16), handler));
    }
    handler.parallel_for(sycl::nd_range<1>(groups * group_size, group_size), launch.kernel);
  };
  if (launch.needs_event) return queue.submit(command);
  syclex::submit(queue, command);
  return {};
}

inline void bind_direct(py::module_& module) {
  py::class_<DirectLaunch>(module, "DirectLaunch")
      .def(py::init([](const py::capsule& queue, Launch launch, std::string_view spirv) {
        const auto* bytes = reinterpret_cast<const std::byte*>(spirv.data());
        auto source = syclex::create_kernel_bundle_from_source(
            queue_in(queue).get_context(), syclex::source_language::spirv,
            std::vector(bytes, bytes + spirv.size()));
        const sycl::kernel kernel = syclex::build(source).ext_oneapi_get_kernel(launch.entry);
        launch.submit = &submit_directly;
        return DirectLaunch{launch, kernel, kernel.get_info<sycl::info::kernel::num_args>()};
      }));
}

}  // namespace jm
