// For programs that include the compiler's header of this name themselves.
#pragma once

#include "matrix-unified.hpp"
