// Kernels: classic
#include "kernels/classic.hpp"
#include "tile/native.hpp"

JM_EXPORT_KERNELS(jm::Classic<jm::NativeTiles<jm::AmxInLanes>>)
