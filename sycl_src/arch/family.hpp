// What a kernel knows of a family of matrix hardware.
#pragma once

#include "core/watch.hpp"

namespace jm {

// `Hardware` is in software/families.hpp, and says which operations the family has and what it
// demands of them. A family derives from this, names its usual `tile<T>`, and states what differs.
template <class Hardware>
struct Family : Hardware {
  static constexpr int sub_group_size = Hardware::least_lanes;
  // A kernel can ask for 256 registers a sub-group in place of 128, with half as many resident.
  static constexpr bool has_large_registers = false;
  // The sub-groups of a work-group divide one pool of registers, so more of them get fewer each.
  static constexpr bool has_register_pool = false;
  // Sub-groups run in pairs ("EU fusion"). The compiler switches that off for a whole kernel if
  // a `mad` lies under a branch that the sub-groups of a work-group may take differently.
  static constexpr bool has_eu_fusion = false;
  // Elements to add to a tile's rows in local memory, so that they start in different banks.
  static constexpr int local_row_padding = 0;
  // The compute units that share one local memory. Intel counts vector engines, not Xe-cores.
  static constexpr int units_per_core = 1;
  static constexpr int min_architecture = 0;  // NVIDIA's sm number

  static constexpr bool has_tile(Type type, Shape shape) {
    using software::Type;
    const auto has = [=](Type operand, Type accumulator) {
      return software::has_combination<Hardware>({operand, operand, accumulator, accumulator},
                                                 shape.m, shape.n, shape.k);
    };
    return (type == jm::Type::bf16 && has(Type::bf16, Type::fp32)) ||
           (type == jm::Type::fp16 && has(Type::fp16, Type::fp32)) ||
           (type == jm::Type::tf32 && has(Type::tf32, Type::fp32)) ||
           (type == jm::Type::int8 && has(Type::sint8, Type::sint32));
  }
};

}  // namespace jm
