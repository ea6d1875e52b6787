// Makes a kernel of a cell. Its grid and its numbers come as knobs.
#pragma once

#include "core/entry.hpp"
#include "kernels/common/programs_state.hpp"

namespace jm::conform {

struct Args {
  void *a, *b, *c, *d, *e;
  int numbers[4];
};

inline std::string number_knob(int index) { return "number" + std::to_string(index); }

inline KernelInfo describe_cell() {
  KernelInfo info{.name = "cell", .op = "conform", .dtype = Type::fp32};
  info.knobs = {{"groups", 1}, {"group_size", 1}, {"local_bytes", 0}};
  for (int i = 0; i < std::ssize(Args{}.numbers); ++i) info.knobs.push_back({number_knob(i), 0});
  return info;
}

inline Plan plan_cell(const Request& request, Launch (*launch)(const Args&, Grid)) {
  const Buffers& in = request.buffers;
  Args args{in.a.data, in.b.data, in.bias.data, in.c.data, in.v.data};
  for (int i = 0; i < std::ssize(args.numbers); ++i) args.numbers[i] = request.knob(number_knob(i));
  const Launch cell = launch(
      args, {request.knob("groups"), request.knob("group_size"), request.knob("local_bytes")});
  return {.launches = request.watch ? with_programs_state(cell, request.watch) : std::vector{cell}};
}

template <class Cell>
struct Frame {
  using Args = conform::Args;

  static KernelInfo describe() { return describe_cell(); }
  static Plan plan(const Request& request) { return plan_cell(request, &launch<Cell>); }
};

}  // namespace jm::conform
