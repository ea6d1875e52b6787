// Which keys a query sees. They are always one run, of at least one key.
#pragma once

#include "kernels/attention/args.hpp"

namespace jm::attention {

struct Keys {
  int first, end;
};

class Mask {
 public:
  Mask() = default;
  explicit Mask(const Problem& problem)
      : length_(problem.m),
        keys_(problem.n),
        reach_(!problem.causal      ? problem.n
               : problem.causal_end ? problem.n - problem.m + 1
                                    : 1),
        window_(problem.window ? problem.window : problem.m + problem.n) {}

  // Queries are numbered through their matrix, which may hold several heads.
  JM_INLINE Keys seen_by(Index query) const { return seen_by_any(query, query); }

  JM_INLINE Keys seen_by_any(Index first_query, Index last_query) const {
    const auto [earliest, latest] = positions(first_query, last_query);
    return {first_at(earliest), end_at(latest)};
  }

  // This one may end before it begins.
  JM_INLINE Keys seen_by_all(Index first_query, Index last_query) const {
    const auto [earliest, latest] = positions(first_query, last_query);
    return {first_at(latest), end_at(earliest)};
  }

  // For a kernel that has no register to spare: a query sees the `window` before its limit.
  JM_INLINE Index limit_of(unsigned query) const { return query % length_ + reach_; }
  JM_INLINE int window() const { return std::min<Index>(window_, 1 << 30); }

 private:
  struct Positions {
    Index earliest, latest;
  };

  JM_INLINE Positions positions(unsigned first_query, unsigned last_query) const {
    const unsigned first = first_query % length_, last = first + (last_query - first_query);
    return last < length_ ? Positions{first, last} : Positions{0, length_ - 1};
  }
  JM_INLINE int first_at(Index position) const {
    return std::max<Index>(position + reach_ - window_, 0);
  }
  JM_INLINE int end_at(Index position) const { return std::min(position + reach_, keys_); }

  unsigned length_;              // the queries of one head
  Index keys_, reach_, window_;  // the query at a position sees no key from position + reach_ on
};

struct MaskedArgs : Args {
  Mask mask;

  static MaskedArgs of(const Request& request) {
    return {Args::of(request), Mask(request.problem)};
  }
};

}  // namespace jm::attention
