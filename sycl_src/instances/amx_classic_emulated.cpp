// Kernels: classic
#include "kernels/classic.hpp"
#include "tile/emulated.hpp"

JM_EXPORT_KERNELS(jm::Classic<jm::EmulatedTiles<jm::AmxInLanes>>)
