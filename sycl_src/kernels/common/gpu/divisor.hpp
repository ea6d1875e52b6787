#pragma once

#include <bit>

#include "core/types.hpp"

namespace jm {

// Division by a constant of the launch, as a multiplication. Exact for values below 2^31.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(std::uint32_t value)
      : value_(value),
        shift_(31 + std::bit_width(value - 1)),
        factor_(ceil_div(Index{1} << shift_, value)) {}

  JM_INLINE int value() const { return value_; }
  JM_INLINE int quotient(std::uint32_t of) const { return std::uint64_t{of} * factor_ >> shift_; }
  JM_INLINE int remainder(int of) const { return of - quotient(of) * value_; }

 private:
  std::uint32_t value_, shift_, factor_;
};

}  // namespace jm
