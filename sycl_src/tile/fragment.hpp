// Kept for kernels that include it by this path. What it offers is in ptx/.
#pragma once

#include "ptx/ldmatrix.hpp"
#include "ptx/math.hpp"
