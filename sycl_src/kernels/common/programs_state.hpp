// Plain joint_matrix code on software tiles uses the program's state, and jmbench reads the case's.
#pragma once

#include "core/plan.hpp"

namespace jm {

// The launch, between two that carry the state to it and back.
inline std::vector<Launch> with_programs_state(const Launch& launch, EmulatorState* watch) {
  const auto carry = [watch](auto* submit) {
    const auto* bytes = reinterpret_cast<const std::byte*>(&watch);
    return Launch{
        .args = {bytes, bytes + sizeof watch}, .submit = submit, .compile = [](sycl::queue&) {}};
  };
  static constexpr auto watch_of = [](const Launch& carrier) {
    return *reinterpret_cast<EmulatorState* const*>(carrier.args.data());
  };
  const auto there = [](sycl::queue& queue, const Launch& carrier) {
    return queue.memcpy(software::programs_state(), watch_of(carrier), sizeof(EmulatorState));
  };
  const auto back = [](sycl::queue& queue, const Launch& carrier) {
    EmulatorState* state = software::programs_state();
    sycl::event copied = queue.memcpy(watch_of(carrier), state, sizeof *state);
    copied.wait();
    *state = {};  // or the program would end with this breach
    return copied;
  };
  return {carry(+there), launch, carry(+back)};
}

}  // namespace jm
