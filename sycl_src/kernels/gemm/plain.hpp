// Makes a kernel of a user's plain function, which submits its own work to the queue:
//
//   void gemm(sycl::queue&, A*, B*, C*, size_t m, size_t n, size_t k)
#pragma once

#include <numeric>

#include "kernels/common/programs_state.hpp"
#include "kernels/pack.hpp"

namespace jm {

// What the user's file says beside the function.
struct PlainTerms {
  const char* name;
  bool b_is_packed;
  std::array<Index, 3> multiples;  // of M, N and K
};

inline sycl::event submit_mark(sycl::queue& queue, const Launch& launch) {
  if (!launch.needs_event) return {};
  return queue.single_task([] {});
}

template <class Tiles, auto function, const PlainTerms& terms>
struct PlainGemm {
  static_assert(sizeof(function) == 0,
                "gemm must be void gemm(sycl::queue&, A*, B*, C*, size_t m, size_t n, size_t k)");
};

template <class Tiles, class A, class B, class C, class Size,
          void (*function)(sycl::queue&, A*, B*, C*, Size, Size, Size), const PlainTerms& terms>
struct PlainGemm<Tiles, function, terms> {
  using T = std::remove_const_t<A>;
  static_assert(std::is_same_v<T, std::remove_const_t<B>>, "A and B must have the same type");
  static_assert(type_of<T> != Type::int32, "A and B must be bfloat16, half, float or int8_t");
  static_assert(std::is_same_v<C, AccumulatorOf<T>> ||
                    (!std::is_integral_v<T> &&
                     (type_of<C> == Type::bf16 || type_of<C> == Type::fp16)),
                "C must be int32_t for int8_t, and else float, bfloat16 or half");
  static_assert(std::ranges::min(terms.multiples) > 0, "gemm_multiples must be at least 1");

  static KernelInfo describe() {
    return {.name = terms.name,
            .summary = "a plain function",
            .family = Tiles::Arch::family,
            .engine = Tiles::engine,
            .dtype = type_of<T>,
            .out_type = type_of<C>};
  }

  static Plan plan(const Request& request) {
    const Problem& problem = request.problem;
    if (const std::string reason = refusal(problem); !reason.empty()) return Plan::refuse(reason);
    GemmArgs args = request.gemm_args();
    Plan plan;
    if constexpr (kPacked > 1) {
      std::byte* weights = request.buffers.weights.data;
      plan.weights_bytes = args.k * args.n * sizeof(T);
      plan.setup = {Pack<BitsOf<T>, BitsOf<T>, kPacked>::of(args.b, 1, args.k, args.n,
                                                            {args.n, args.k, args.n}, weights)};
      args.b.data = weights;
    }
    // The clock runs from the first launch's start to the last one's end, and the function gives no
    // event. So a mark stands on either side of it.
    const auto* bytes = reinterpret_cast<const std::byte*>(&args);
    const auto nothing = [](sycl::queue&) {};
    const Launch mark{.submit = &submit_mark, .compile = nothing};
    const Launch call{.args = {bytes, bytes + sizeof args}, .submit = &submit, .compile = nothing};
    plan.launches =
        Tiles::is_emulated ? with_programs_state(call, args.watch) : std::vector{mark, call, mark};
    return plan;
  }

 private:
  static constexpr int kPacked = terms.b_is_packed ? vnni_factor<T> : 1;

  static std::string refusal(const Problem& problem) {
    if (problem.batch > 1) return "a plain function takes no batch";
    if (problem.a_transposed || problem.b_transposed) return "a plain function is row-major";
    if (problem.bias) return "a plain function takes no bias";
    if (problem.out_type != type_of<C>) return "its C has another type than --out-dtype";
    const std::array extents{problem.m, problem.n, problem.k};
    for (int i = 0; i < 3; ++i) {
      const Index unit = std::lcm(terms.multiples[i], i == 2 ? kPacked : 1);
      const std::string name(1, "MNK"[i]);
      if (extents[i] % unit) return name + " must be a multiple of " + std::to_string(unit);
      if (!std::in_range<Size>(extents[i])) return name + " does not fit its parameter's type";
    }
    return {};
  }

  static sycl::event submit(sycl::queue& queue, const Launch& launch) {
    const auto& args = *reinterpret_cast<const GemmArgs*>(launch.args.data());
    function(queue, static_cast<T*>(const_cast<void*>(args.a.data)),
             static_cast<T*>(const_cast<void*>(args.b.data)), static_cast<C*>(args.c.data), args.m,
             args.n, args.k);
    return {};
  }
};

}  // namespace jm

// What a user's file need not say. A name that it declares itself hides the one here.
namespace jmbench_defaults {
constexpr bool gemm_b_is_packed = false;
constexpr int gemm_multiples[3] = {1, 1, 1};
}  // namespace jmbench_defaults

// Follows the user's file.
#define JM_EXPORT_PLAIN_GEMM(name)                                                                \
  using namespace jmbench_defaults;                                                               \
  constexpr jm::PlainTerms jmbench_terms{                                                         \
      name, ::gemm_b_is_packed, {::gemm_multiples[0], ::gemm_multiples[1], ::gemm_multiples[2]}}; \
  JM_EXPORT_KERNELS(jm::PlainGemm<jm::TargetTiles, &::gemm, jmbench_terms>)
