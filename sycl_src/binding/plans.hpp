// Kernel libraries, and the plans that their kernels make.
#pragma once

#include <dlfcn.h>

#include <climits>

#include "binding/queue.hpp"
#include "core/plan.hpp"

namespace jm {

// The library stays loaded: the SYCL runtime keeps pointers into it.
inline std::vector<KernelInfo> load_kernels(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* symbol = library ? dlsym(library, "jmbench_kernels") : nullptr;
  if (!symbol) throw std::runtime_error(dlerror());
  std::vector<KernelInfo> kernels;
  const auto list = reinterpret_cast<int (*)(int, std::vector<KernelInfo>*)>(symbol);
  if (list(kLibraryInterface, &kernels) != kLibraryInterface) {
    throw std::runtime_error(path + " was built against another version of jmbench's headers");
  }
  return kernels;
}

// Python gives each buffer as (address, bytes), and leaves out those that a plan has none of.
using Addresses = std::map<std::string, std::pair<std::uintptr_t, Index>>;

inline Span span_in(const Addresses& addresses, const std::string& name) {
  const auto found = addresses.find(name);
  if (found == addresses.end()) return {};
  return {reinterpret_cast<std::byte*>(found->second.first), found->second.second};
}

inline Buffers buffers_in(const Addresses& all) {
  return {span_in(all, "a"), span_in(all, "b"),       span_in(all, "bias"),
          span_in(all, "c"), span_in(all, "weights"), span_in(all, "scratch"),
          span_in(all, "v"), span_in(all, "scales"),  span_in(all, "ends")};
}

// Kernels are compiled for ids that fit in an int, and the runtime throws on a larger launch.
inline Plan refused_if_too_large(Plan plan) {
  for (const auto* launches : {&plan.setup, &plan.launches}) {
    for (const Launch& launch : *launches) {
      if (double(launch.grid.groups) * launch.grid.group_size > INT_MAX) {
        return Plan::refuse("it needs more work-items than one launch can have");
      }
    }
  }
  return plan;
}

inline py::bytes bytes_of(const void* data, std::size_t size) {
  return {static_cast<const char*>(data), size};
}

#pragma clang diagnostic push
#pragma clang diagnostic error "-Wswitch"  // an activation that is left out must not compile

// Null beyond the last.
inline const char* name_of(Epilogue epilogue) {
  switch (epilogue) {
    case Epilogue::none:
      return "none";
    case Epilogue::gelu:
      return "gelu";
    case Epilogue::gelu_erf:
      return "gelu_erf";
    case Epilogue::relu:
      return "relu";
    case Epilogue::silu:
      return "silu";
  }
  return nullptr;
}

#pragma clang diagnostic pop

inline void bind_requests(py::module_& module) {
  using namespace py::literals;
  py::enum_<Type>(module, "Type")
      .value("bf16", Type::bf16)
      .value("fp16", Type::fp16)
      .value("tf32", Type::tf32)
      .value("fp32", Type::fp32)
      .value("int8", Type::int8)
      .value("int32", Type::int32)
      .value("e4m3", Type::e4m3)
      .value("e5m2", Type::e5m2);
  py::enum_<Weights>(module, "Weights")
      .value("plain", Weights::plain)
      .value("q4_0", Weights::q4_0)
      .value("q4_1", Weights::q4_1)
      .value("q5_0", Weights::q5_0)
      .value("q5_1", Weights::q5_1)
      .value("q8_0", Weights::q8_0)
      .value("q2_k", Weights::q2_k)
      .value("q3_k", Weights::q3_k)
      .value("q4_k", Weights::q4_k)
      .value("q5_k", Weights::q5_k)
      .value("q6_k", Weights::q6_k)
      .value("mxfp8", Weights::mxfp8)
      .value("mxfp4", Weights::mxfp4)
      .value("nvfp4", Weights::nvfp4)
      .value("e4m3", Weights::e4m3)
      .value("e5m2", Weights::e5m2);
  py::enum_<Epilogue> epilogues(module, "Epilogue");
  for (int i = 0; const char* name = name_of(Epilogue{i}); ++i) epilogues.value(name, Epilogue{i});
  py::class_<Problem>(module, "Problem")
      .def(py::init<Index, Index, Index, Index, Index, Index, bool, bool, bool, Epilogue, Type,
                    Weights, bool, bool, Index, double>(),
           "m"_a, "n"_a, "k"_a, "batch"_a, "a_batch"_a, "b_batch"_a, "a_transposed"_a,
           "b_transposed"_a, "bias"_a, "epilogue"_a, "out_type"_a, "weights"_a = Weights::plain,
           "causal"_a = false, "causal_end"_a = false, "window"_a = 0, "scale"_a = 0);
  py::class_<Device>(module, "Device")
      .def(py::init<Index, Index, Index>(), "compute_units"_a, "max_group_size"_a, "local_bytes"_a);

  module.attr("EMULATOR_STATE_BYTES") = sizeof(EmulatorState);
  module.def("emulator_state", [](const Addresses& addresses) {
    const EmulatorState watch{.buffers = buffers_in(addresses)};
    return bytes_of(&watch, sizeof watch);
  });
  module.def("describe_breach", [](const std::string& bytes, const std::string& family) {
    EmulatorState watch;
    std::memcpy(&watch, bytes.data(), std::min(bytes.size(), sizeof watch));
    return py::bytes(describe(watch, family));
  });
}

inline void bind_plans(py::module_& module) {
  bind_requests(module);
  py::class_<Launch>(module, "Launch")
      .def_readonly("entry", &Launch::entry)
      .def_property_readonly("groups", [](const Launch& l) { return l.grid.groups; })
      .def_property(
          "group_size", [](const Launch& l) { return l.grid.group_size; },
          [](Launch& l, Index size) { l.grid.group_size = size; })
      .def_property_readonly("local_bytes", [](const Launch& l) { return l.grid.local_bytes; })
      .def_property_readonly("cluster", [](const Launch& l) { return l.cuda.cluster; })
      .def_property_readonly("starts_early", [](const Launch& l) { return l.cuda.starts_early; })
      .def_property_readonly(
          "args", [](const Launch& l) { return bytes_of(l.args.data(), l.args.size()); });
  py::class_<TensorMap>(module, "TensorMap")
      .def_readonly("target", &TensorMap::target)
      .def_readonly("source", &TensorMap::source)
      .def_readonly("element_bytes", &TensorMap::element_bytes)
      .def_readonly("extents", &TensorMap::extents)
      .def_readonly("box", &TensorMap::box)
      .def_readonly("stride_bytes", &TensorMap::stride_bytes);
  py::class_<Plan>(module, "Plan")
      .def_readonly("tensor_maps", &Plan::tensor_maps)
      .def_readonly("refusal", &Plan::refusal)
      .def_readonly("blocking", &Plan::blocking)
      .def_readonly("weights_bytes", &Plan::weights_bytes)
      .def_readonly("scratch_bytes", &Plan::scratch_bytes)
      .def_readonly("setup", &Plan::setup)
      .def_readonly("launches", &Plan::launches)
      .def_readonly("flops", &Plan::flops)
      .def_readonly("bytes", &Plan::bytes);
  py::class_<Knob>(module, "Knob")
      .def_readonly("name", &Knob::name)
      .def_readonly("preferred", &Knob::preferred)
      .def_readonly("candidates", &Knob::candidates);

  const auto triple = [](Shape KernelInfo::* member) {
    return [member](const KernelInfo& info) {
      return py::make_tuple((info.*member).m, (info.*member).n, (info.*member).k);
    };
  };
  py::enum_<Role>(module, "Role")
      .value("candidate", Role::candidate)
      .value("portable", Role::portable)
      .value("baseline", Role::baseline);
  py::enum_<Resizing>(module, "Resizing")
      .value("none", Resizing::none)
      .value("m_and_n", Resizing::m_and_n)
      .value("any", Resizing::any);
  py::class_<KernelInfo>(module, "KernelInfo")
      .def_readonly("name", &KernelInfo::name)
      .def_readonly("summary", &KernelInfo::summary)
      .def_readonly("op", &KernelInfo::op)
      .def_readonly("family", &KernelInfo::family)
      .def_readonly("engine", &KernelInfo::engine)
      .def_readonly("dtype", &KernelInfo::dtype)
      .def_readonly("weights", &KernelInfo::weights)
      .def_property_readonly("tile", triple(&KernelInfo::tile))
      .def_property_readonly("sub_group_block", triple(&KernelInfo::sub_group_block))
      .def_readonly("knobs", &KernelInfo::knobs)
      .def_readonly("min_architecture", &KernelInfo::min_architecture)
      .def_readonly("max_architecture", &KernelInfo::max_architecture)
      .def_readonly("entry", &KernelInfo::entry)
      .def_readonly("role", &KernelInfo::role)
      .def_readonly("resizing", &KernelInfo::resizing)
      .def_readonly("multiplies_as", &KernelInfo::multiplies_as)
      .def_readonly("out_type", &KernelInfo::out_type)
      .def_readonly("activations", &KernelInfo::activations)
      .def_readonly("header", &KernelInfo::header)
      .def_readonly("type", &KernelInfo::type)
      .def_readonly("caveat", &KernelInfo::caveat)
      .def_readonly("fall_back_knob", &KernelInfo::fall_back_knob)
      .def_property_readonly("typical", triple(&KernelInfo::typical))
      .def("plan", [](const KernelInfo& info, Problem problem, Device device, Blocking preferred,
                      Blocking fixed, const Addresses& addresses) {
        for (const Knob& knob : info.knobs) preferred.try_emplace(knob.name, knob.preferred);
        auto* watch = reinterpret_cast<EmulatorState*>(span_in(addresses, "watch").data);
        return refused_if_too_large(
            info.plan({problem, device, preferred, fixed, buffers_in(addresses), watch}));
      });
  module.def("load_kernels", &load_kernels);
}

}  // namespace jm
