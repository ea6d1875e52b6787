// What matrix hardware demands of a call. It gives wrong results when these are broken, and no
// error; here the first breach is reported in the EmulatorState.
#pragma once

#include <sycl/group_algorithm.hpp>
#include <sycl/sub_group.hpp>

#include "state.hpp"

// A sub-group function must not be left behind a call, or the CPU runtime cannot vectorise it.
#define JMBENCH_INLINE [[gnu::always_inline]] inline
#define JMBENCH_LAMBDA __attribute__((always_inline))

namespace jmbench::software {

// A sub-group, as software tiles see it. Its first `holders` lanes share a tile's elements, and any
// further lanes repeat them. One that `is_alone` has a single lane, and is never asked anything.
template <class Family_, int holders_, bool is_alone = false, bool knows_every_buffer_ = true>
struct Lanes {
  using Family = Family_;
  static constexpr int holders = holders_;
  static constexpr bool knows_every_buffer = knows_every_buffer_;

  sycl::sub_group group;
  EmulatorState* state;
  Span local;
  Site site;

  JMBENCH_INLINE int own() const { return is_alone ? 0 : group.get_local_linear_id(); }
  JMBENCH_INLINE int count() const { return is_alone ? 1 : group.get_local_linear_range(); }
  JMBENCH_INLINE bool is_whole() const {
    return is_alone || group.get_max_local_range()[0] == group.get_local_range()[0];
  }

  // Lane `from` is the same for all.
  template <class T>
  JMBENCH_INLINE T broadcast(T value, int from) const {
    if constexpr (is_alone) return value;
    return sycl::group_broadcast(group, value, from);
  }
  template <class T>
  JMBENCH_INLINE T select(T value, int from) const {
    if constexpr (is_alone) return value;
    return sycl::select_from_group(group, value, from);
  }
  template <class Operator>
  JMBENCH_INLINE int reduce(int value, Operator combine) const {
    if constexpr (is_alone) return value;
    return sycl::reduce_over_group(group, value, combine);
  }
};

// Gives a joint_matrix's Group as Lanes. program.hpp has the one for sycl::sub_group.
template <class Group>
struct LanesOf {
  using Type = Group;

  // It was given its site by the layer above, which stands between the user and the call.
  JMBENCH_INLINE static Type make(Group group, Site) { return group; }
};

// Lines of contiguous elements, in bytes.
struct Footprint {
  Index address, stride, lines, length;

  JMBENCH_INLINE Index bytes() const { return (lines - 1) * stride + length; }
};

// One call of a joint_matrix function, and the rules that it must keep.
template <class Group>
class Call {
  using Limits = SurfaceLimits;
  using Space = sycl::access::address_space;

 public:
  using Lanes = typename LanesOf<Group>::Type;
  using Family = typename Lanes::Family;
  const Lanes lanes;

  JMBENCH_INLINE Call(Group group, Site site, Subject subject)
      : lanes(LanesOf<Group>::make(group, site)), subject_(subject) {
    const int count = lanes.count(), present = lanes.reduce(1, sycl::plus<int>());
    const bool can_hold = count % Lanes::holders == 0 && count >= Family::least_lanes &&
                          count <= Family::most_lanes &&
                          (Family::least_lanes == 1 || lanes.is_whole());
    demand(can_hold, Violation::sub_group_size, count,
           Lanes::holders > Family::least_lanes ? Lanes::holders : Family::least_lanes);
    // With AVX-512, the CPU driver's sum over 8 lanes can take in 8 more that do not exist.
    demand(present >= count, Violation::absent_lanes, present, count);
  }

  // Two threads could both find the state empty. An atomic would settle that, but the CPU runtime
  // compiles one for each lane of each call, and the loser's breach is as true as the winner's.
  JMBENCH_INLINE ~Call() {
    EmulatorState& state = *lanes.state;
    if (violation_ == Violation::none || state.violation != Violation::none) return;
    state.violation = violation_;
    state.subject = subject_;
    state.value = value_;
    state.limit = limit_;
    state.line = lanes.site.line;
#pragma nounroll
    for (unsigned i = 0; i < sizeof state.file; ++i) {
      if (!(state.file[i] = lanes.site.file[i])) break;
    }
  }

  // The call still has its meaning when this is broken, and is carried out.
  JMBENCH_INLINE void require(bool holds, Violation otherwise, Index value = 0, Index limit = 0) {
    const bool is_first = !holds && violation_ == Violation::none;
    violation_ = is_first ? otherwise : violation_;
    value_ = is_first ? value : value_;
    limit_ = is_first ? limit : limit_;
  }

  // When this is broken, the call is left out.
  JMBENCH_INLINE void demand(bool holds, Violation otherwise, Index value = 0, Index limit = 0) {
    require(holds, otherwise, value, limit);
    is_safe_ &= holds;
  }

  JMBENCH_INLINE bool is_safe() const { return is_safe_; }

  // The first lane's value. Rules that are worked out from it are compiled once, not for each lane.
  template <class T>
  JMBENCH_INLINE T first_lanes(T value, Argument argument) {
    const T first = lanes.broadcast(value, 0);
    differs_ = value != first ? int(argument) : differs_;
    return first;
  }

  JMBENCH_INLINE void demand_same_arguments() {
    const int differs = lanes.reduce(differs_, sycl::maximum<int>());
    demand(differs == int(Argument::none), Violation::divergence, differs);
  }

  JMBENCH_INLINE void check_tile(Footprint tile, Space space) {
    const auto [address, stride, lines, length] = uniform(tile);
    require_multiple(address, Family::address_alignment);
    require(stride % Family::stride_alignment == 0, Violation::stride, stride,
            Family::stride_alignment);
    require(stride >= length, Violation::overlapping_rows, stride, length);
    if (Family::has_checked_access && space != Space::local_space) {
      // Such a device makes a surface of this too. It begins at the 64-byte line that holds the
      // address, is one stride wide, and cuts off what lies beyond.
      require_surface_stride(stride);
      const Index end = address % Limits::alignment + length;
      require(end <= stride, Violation::cut_off, stride, end);
    }
    demand_inside({address, stride, lines, length}, space);
  }

  // For the checked calls. `column` is in bytes.
  JMBENCH_INLINE void check_surface(Footprint surface, Index row, Index column, Space space) {
    first_lanes(int(row), Argument::row);
    column = first_lanes(int(column), Argument::column);
    const Index height = first_lanes(surface.lines, Argument::height);
    const Index width = first_lanes(surface.length, Argument::width);
    const auto [address, stride, lines, length] = uniform(surface);
    require(Family::has_checked_access, Violation::unsupported);
    require(space != Space::local_space, Violation::checked_local);
    require_multiple(address, Limits::alignment);
    require(stride % Limits::stride_alignment == 0, Violation::checked_stride, stride,
            Limits::stride_alignment);
    require_surface_stride(stride);
    require(stride >= width, Violation::overlapping_rows, stride, width);
    require(width >= Limits::least_row_bytes && width % 4 == 0, Violation::checked_width, width,
            Limits::least_row_bytes);
    require(column % 4 == 0, Violation::checked_columns, column, 4);
    demand(height > 0 && height <= Limits::most_rows, Violation::checked_height, height,
           Limits::most_rows);
    demand_inside({address, stride, height, width}, space);
  }

 private:
  JMBENCH_INLINE Footprint uniform(Footprint tile) {
    tile.address = first_lanes(tile.address, Argument::address);
    tile.stride = first_lanes(tile.stride, Argument::stride);
    demand_same_arguments();
    return tile;
  }

  JMBENCH_INLINE void require_multiple(Index address, Index alignment) {
    require(address % alignment == 0, Violation::alignment, address % alignment, alignment);
  }

  JMBENCH_INLINE void require_surface_stride(Index stride) {
    require(stride >= Limits::least_row_bytes, Violation::short_stride, stride,
            Limits::least_row_bytes);
    require(stride <= Limits::most_row_bytes, Violation::long_stride, stride,
            Limits::most_row_bytes);
  }

  JMBENCH_INLINE void demand_inside(Footprint tile, Space space) {
    const Index first = tile.address, bytes = tile.bytes();
    bool is_inside = false, touches = false;
    const auto look_at = [&](Span span) JMBENCH_LAMBDA {
      const Index offset = first - reinterpret_cast<Index>(span.data);
      is_inside |= (offset >= 0) & (offset + bytes <= span.bytes);
      touches |= (offset + bytes >= 0) & (offset <= span.bytes);
    };
    if (space != Space::global_space) look_at(lanes.local);
    if (space != Space::local_space) {
      const auto* spans = reinterpret_cast<const Span*>(&lanes.state->buffers);
#pragma nounroll
      for (unsigned i = 0; i < sizeof(Buffers) / sizeof(Span); ++i) look_at(spans[i]);
    }
    // A program may have buffers of its own, of which nothing is known.
    const bool is_elsewhere = !Lanes::knows_every_buffer && !touches;
    demand(tile.stride >= 0 && (is_inside || is_elsewhere), Violation::out_of_range, bytes);
  }

  Subject subject_;
  Violation violation_ = Violation::none;
  Index value_ = 0, limit_ = 0;
  int differs_ = int(Argument::none);
  bool is_safe_ = true;
};

}  // namespace jmbench::software
