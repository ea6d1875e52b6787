// What a family of matrix hardware says of itself. Each derives from Family and states what differs.
#pragma once

#include "core/types.hpp"

namespace jm {

// Besides these, a family has:
//
//   family                       its name, as --emulate takes it
//   sub_group_size               the lanes that hold a tile together
//   address_alignment            in bytes, of a tile's first element
//   stride_alignment             in bytes, of the distance between a tile's rows
//   tile<T>, has_tile(type, s)   its usual tile for a type, and whether it has one of shape s
struct Family {
  // B can be loaded in the VNNI layout, with consecutive K of a column in one 32-bit word.
  static constexpr bool has_vnni = false;
  static constexpr bool has_prefetch = false;
  // Loads and stores can stop at the edge of a matrix by themselves.
  static constexpr bool has_checked_access = false;
  // A kernel can ask for 256 registers a sub-group in place of 128, with half as many resident.
  static constexpr bool has_large_registers = false;
  // The sub-groups of a work-group divide one pool of registers, so more of them get fewer each.
  static constexpr bool has_register_pool = false;
  // Elements to add to a tile's rows in local memory, so that they start in different banks.
  static constexpr int local_row_padding = 0;
  static constexpr int min_architecture = 0;  // NVIDIA's sm number
};

}  // namespace jm
