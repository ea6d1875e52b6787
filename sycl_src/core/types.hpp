// Element types and the few helpers that host and device code share.
#pragma once

#include <cstdint>
#include <string>
#include <sycl/sycl.hpp>
#include <type_traits>

// A call left in device code spills every live tile, so kernels inline everything.
#define JM_INLINE [[gnu::always_inline]] inline
#define JM_LAMBDA __attribute__((always_inline))

#if _GLIBCXX_RELEASE >= 13 && !defined(__SYCL_DEVICE_ONLY__)
// The one symbol that we would need from GCC 13's libstdc++, which many systems do not have yet.
template void std::string::_M_replace_cold(char*, std::size_t, const char*, std::size_t,
                                           std::size_t);
#endif

namespace jm {

namespace syclex = sycl::ext::oneapi::experimental;

using Index = std::int64_t;
using Item = sycl::nd_item<1>;

using bf16 = sycl::ext::oneapi::bfloat16;
using fp16 = sycl::half;
using int8 = std::int8_t;
// Kept in memory as a float, and multiplied with ten bits of its mantissa.
struct tf32 {};
// The two FP8 types, as their bits.
enum class e4m3 : std::uint8_t {};
enum class e5m2 : std::uint8_t {};

enum class Type : std::int32_t { bf16, fp16, tf32, fp32, int8, int32, e4m3, e5m2 };
// B's format. A plain B has the type of A.
enum class Weights : std::int32_t {
  plain,
  q4_0,
  q4_1,
  q5_0,
  q5_1,
  q8_0,
  q2_k,
  q3_k,
  q4_k,
  q5_k,
  q6_k,
  mxfp8,
  mxfp4,
  nvfp4,
  e4m3,
  e5m2
};
enum class Epilogue : std::int32_t { none, gelu, gelu_erf, relu, silu };

// How an element lies in memory, and the type of the accumulator for its products.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, tf32>, float, T>;
template <class T>
using AccumulatorOf = std::conditional_t<std::is_integral_v<T>, std::int32_t, float>;
template <class T>
using SumOf = AccumulatorOf<T>;  // its name in the first release

// The unsigned integer that holds the bits of a T.
template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 4, std::uint32_t,
                                  std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint8_t>>;

template <class T>
constexpr bool is_fp8 = std::is_same_v<T, e4m3> || std::is_same_v<T, e5m2>;

template <class T>
constexpr Type type_of = std::is_same_v<T, bf16>    ? Type::bf16
                         : std::is_same_v<T, fp16>  ? Type::fp16
                         : std::is_same_v<T, tf32>  ? Type::tf32
                         : std::is_same_v<T, float> ? Type::fp32
                         : std::is_same_v<T, int8>  ? Type::int8
                         : std::is_same_v<T, e4m3>  ? Type::e4m3
                         : std::is_same_v<T, e5m2>  ? Type::e5m2
                                                    : Type::int32;

// VNNI keeps this many consecutive K of one column in a 32-bit word.
template <class T>
constexpr int vnni_factor = 4 / sizeof(Stored<T>);

struct Shape {
  int m = 0, n = 0, k = 0;
};

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index unit) { return ceil_div(value, unit) * unit; }

// Calls body(0) to body(count - 1) with constants. Tiles indexed otherwise leave their registers.
template <int count, class Body>
JM_INLINE void unrolled(Body&& body) {
  [&]<int... i>(std::integer_sequence<int, i...>) JM_LAMBDA {
    (body(std::integral_constant<int, i>{}), ...);
  }(std::make_integer_sequence<int, count>{});
}

}  // namespace jm
