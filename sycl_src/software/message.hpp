// Puts a broken rule into words, on the host.
#pragma once

#include <cstring>
#include <iterator>
#include <string>

#include "state.hpp"

namespace jmbench::software {

// The rule alone, without what broke it.
constexpr const char* describe(Violation violation) {
  switch (violation) {
    case Violation::none:
      return "";
    case Violation::tile_shape:
      return "it multiplied tiles of a shape or type the hardware lacks";
    case Violation::alignment:
      return "a tile's address is not aligned as the hardware needs";
    case Violation::stride:
    case Violation::overlapping_rows:
    case Violation::short_stride:
    case Violation::long_stride:
    case Violation::cut_off:
      return "a tile's row stride is one the hardware cannot take";
    case Violation::out_of_range:
      return "a tile reaches outside its buffer";
    case Violation::divergence:
      return "the lanes of a sub-group passed different arguments";
    case Violation::checked_stride:
      return "a checked access breaks the rule for row strides";
    case Violation::checked_columns:
    case Violation::checked_width:
      return "a checked access breaks the rule for columns";
    case Violation::checked_height:
      return "a checked access breaks the rule for rows";
    case Violation::unsupported:
    case Violation::packed_layout:
    case Violation::accumulator_layout:
    case Violation::converting_copy:
    case Violation::checked_local:
      return "it used a tile operation that the hardware lacks";
    case Violation::sub_group_size:
      return "the sub-group has a size that cannot hold a tile";
    case Violation::absent_lanes:
      return "not every lane of a sub-group made the call";
  }
  return "the error word was overwritten";
}

namespace words {

// A kernel may have written anything into the state.
template <class Enum, std::size_t count>
std::string name(Enum value, const char* const (&names)[count]) {
  return std::size_t(value) < count ? names[std::size_t(value)] : "?";
}

inline std::string of(Type type) {
  return name(type, {"bf16", "fp16", "tf32", "fp32", "fp64", "int8", "int16", "int32", "int64",
                     "uint8", "uint16", "uint32", "uint64"});
}

inline std::string of(Extent extent) {
  return (extent.or_less ? "(1-" : "") + std::to_string(extent.most) + (extent.or_less ? ")" : "");
}

inline std::string of(const Subject& subject) {
  const auto [operation, tile, types, rows, columns, depth] = subject;
  const std::string call =
      "joint_matrix_" +
      name(operation, {"fill", "load", "store", "mad", "apply", "copy", "prefetch", "fill_checked",
                       "load_checked", "store_checked"});
  const std::string shape = std::to_string(rows) + "x" + std::to_string(columns);
  if (operation == Operation::mad) {
    return call + " of " + shape + "x" + std::to_string(depth) + " (MxNxK) in " + of(types.a) +
           ", " + of(types.b) + ", " + of(types.c) + ", " + of(types.d) + " (A, B, C, D)";
  }
  if (operation == Operation::prefetch) return call + " of " + shape + " elements";
  return call + " of " + name(tile, {"A", "B", "an accumulator"}) + " (" + shape + " " +
         of(types.a) + ")";
}

template <class Family>
std::string shapes_for(Types wanted) {
  std::string list;
  Family::combinations([&](Types types, Sizes sizes) {
    if (!(types == wanted)) return;
    list += (list.empty() ? "" : ", ") + of(sizes.m) + "x" + of(sizes.n) + "x" + of(sizes.k);
  });
  return list.empty() ? "no shape" : list;
}

template <class Family>
std::string evidence(const EmulatorState& state) {
  const std::string value = std::to_string(state.value), limit = std::to_string(state.limit);
  const std::string family = Family::family, needs = ", and " + family + " needs ";
  const std::string apart = "its rows are " + value + " bytes apart";
  switch (state.violation) {
    case Violation::none:
      break;
    case Violation::tile_shape:
      return "for these types " + family + " has " + shapes_for<Family>(state.subject.types);
    case Violation::alignment:
      return "it is " + value + " bytes past a multiple of " + limit;
    case Violation::stride:
    case Violation::checked_stride:
      return apart + needs + "a multiple of " + limit;
    case Violation::overlapping_rows:
      return apart + ", and " + limit + " bytes long";
    case Violation::short_stride:
      return apart + needs + "at least " + limit;
    case Violation::long_stride:
      return apart + needs + "at most " + limit;
    case Violation::cut_off:
      return apart + ", but each ends " + limit + " bytes past a 64-byte boundary";
    case Violation::out_of_range:
      return "no buffer holds the " + value + " bytes from its first element to its last";
    case Violation::divergence:
      return "the " +
             name(state.value, {"", "address", "stride", "layout", "value", "height", "width",
                                "row", "column"}) +
             " differs";
    case Violation::checked_columns:
      return "its first column is " + value + " bytes into a row" + needs + "a multiple of " +
             limit;
    case Violation::checked_width:
      return "the matrix is " + value + " bytes wide" + needs + "a multiple of 4, from " + limit;
    case Violation::checked_height:
      return "the matrix has " + value + " rows" + needs + "1 to " + limit;
    case Violation::checked_local:
      return family + " has checked access to global memory only";
    case Violation::unsupported:
      return family + " does not have this form of the call";
    case Violation::packed_layout:
      return family + " does not have the layout ext_intel_packed";
    case Violation::accumulator_layout:
      return "an accumulator lies in memory as row_major or col_major";
    case Violation::converting_copy:
      return family + " copies only between tiles of the same type and use";
    case Violation::sub_group_size:
      return "it has " + value + " work-items" + needs + "a whole sub-group of " + limit +
             (Family::most_lanes == 2 * state.limit ? " or " + std::to_string(Family::most_lanes)
                                                    : "");
    case Violation::absent_lanes:
      return value + " of " + limit + " did";
  }
  return {};
}

}  // namespace words

// The caller's file and line, the operation, the tile, the rule and the value that broke it.
template <class Family>
std::string describe(const EmulatorState& state) {
  if (state.line <= 0) return describe(state.violation);  // no tile operation reported it
  return std::string(state.file, strnlen(state.file, sizeof state.file)) + ":" +
         std::to_string(state.line) + ": " + words::of(state.subject) + ": " +
         describe(state.violation) + ": " + words::evidence<Family>(state);
}

inline std::string describe(const EmulatorState& state, std::string_view family) {
  std::string text = describe(state.violation);
  with_family(family, [&](auto found) { text = describe<decltype(found)>(state); });
  return text;
}

}  // namespace jmbench::software
