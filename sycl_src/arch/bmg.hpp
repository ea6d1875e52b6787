// Intel Xe2 and Xe3 (Battlemage, Lunar Lake, Panther Lake): the tiles and rules of PVC.
#pragma once

#include "arch/pvc.hpp"

namespace jm {

struct Bmg : Pvc {
  static constexpr const char* family = "bmg";
};

}  // namespace jm
