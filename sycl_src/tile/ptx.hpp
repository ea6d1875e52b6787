// Kept for kernels that include it by this path. What it offers is in ptx/.
#pragma once

#include "ptx/math.hpp"
#include "ptx/memory.hpp"
