// The block of device memory through which emulated tiles know the buffers and report faults.
#pragma once

#include "core/types.hpp"
#include "software/message.hpp"

namespace jm {

namespace software = jmbench::software;

using software::Buffers;
using software::describe;
using software::EmulatorState;
using software::Span;
using software::Violation;
using Watch = EmulatorState;  // its name in the first release

}  // namespace jm
