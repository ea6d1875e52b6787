// For try_compare.py: computes a GEMM ten times over, or eleven if EXTRA_WORK is set.
#include <cstdlib>

#include "core/entry.hpp"
#include "core/vector.hpp"

using namespace jm;

struct Repeated {
  using Args = GemmArgs;
  static constexpr auto properties = kOneWorkItem;

  static KernelInfo describe() {
    return {.name = "repeated", .family = "avx2", .engine = "simd", .dtype = Type::bf16};
  }

  static Plan plan(const Request& request) {
    const Launch once = launch<Repeated>(request.gemm_args(), {request.problem.m, 1, 0});
    return {.launches = std::vector(std::getenv("EXTRA_WORK") ? 11 : 10, once)};
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte*) {
    const Index row = item.get_group(0);
    for (Index column = 0; column < args.n; ++column) {
      float sum = 0;
      for (Index k = 0; k < args.k; ++k) {
        sum += float(*args.a.at<bf16>(0, row, k)) * float(*args.b.at<bf16>(0, k, column));
      }
      static_cast<float*>(args.c.data)[row * args.n + column] = sum;
    }
  }
};

JM_EXPORT_KERNELS(Repeated)
