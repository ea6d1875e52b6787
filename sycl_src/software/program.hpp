// Lets software tiles serve a plain program, whose calls bring nothing but a sycl::sub_group.
#pragma once

#include <sys/mman.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "message.hpp"
#include "rules.hpp"

namespace jmbench::software {

using EmulatedFamily = JMBENCH_EMULATE;  // from `jmbench emulate FAMILY --cflags`

template <>
struct LanesOf<sycl::sub_group> {
  using Type = Lanes<EmulatedFamily, EmulatedFamily::least_lanes, false, false>;

  JMBENCH_INLINE static Type make(sycl::sub_group group, Site site) {
    return {group, programs_state(), {}, site};
  }
};

// Makes the state before `main`. However the program ends, a breach is told and its status is 1.
class Referee {
 public:
  Referee() {
    const void* state = mmap(programs_state(), sizeof(EmulatorState), PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    // If the address is taken, that is by another library of this process which is built this way.
    if (state != programs_state()) munmap(const_cast<void*>(state), sizeof(EmulatorState));
    setenv("ONEAPI_DEVICE_SELECTOR", "opencl:cpu", /*overwrite=*/1);
    for (const int number : {SIGABRT, SIGSEGV, SIGINT, SIGTERM}) {
      struct sigaction action;
      if (sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_DFL) {
        std::signal(number, on_signal);
      }
    }
  }
  ~Referee() { end_if_breached(); }

 private:
  static void end_if_breached() {
    if (programs_state()->violation == Violation::none) return;
    std::fflush(nullptr);
    std::fprintf(stderr, "jmbench: %s hardware would not run this: %s\n", EmulatedFamily::family,
                 describe<EmulatedFamily>(*programs_state()).c_str());
    std::_Exit(1);
  }

  static void on_signal(int number) {
    end_if_breached();
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
};

inline Referee referee;

}  // namespace jmbench::software
