// A plain GEMM that has the fault which its knob names. The numbers are the test's FAULTS.
#include "core/entry.hpp"
#include "core/vector.hpp"
#include "detail/product.hpp"

struct Faulty {
  struct Args : jm::GemmArgs {
    int fault;
    int* counter;
  };
  static constexpr auto properties = jm::kOneWorkItem;

  static jm::KernelInfo describe() {
    // It prefers a fault of `plan`, so that the build meets one too.
    return {.name = "faulty",
            .family = "avx2",
            .engine = "simd",
            .dtype = jm::Type::bf16,
            .knobs = {{"fault", 7, {7}}}};
  }

  static jm::Plan plan(const jm::Request& request) {
    const int fault = request.knob("fault");
    if (fault == 7) __builtin_trap();
    if (fault == 8) throw std::runtime_error("no plan today");
    for (volatile bool spins = fault == 9; spins;) continue;
    if (fault == 10) return {.refusal = "it would rather not"};
    const Args args{request.gemm_args(), fault,
                    reinterpret_cast<int*>(request.buffers.scratch.data)};
    return {.blocking = {{"fault", fault}},
            .scratch_bytes = sizeof(int),
            .launches = {jm::launch<Faulty>(args, {1, 1, 0})}};
  }

  JM_INLINE static void run(const Args& args, jm::Item, std::byte*) {
    const int launch = ++*args.counter;
    auto* c = static_cast<float*>(args.c.data);
    if (args.fault == 2 && launch == 3) return;
    if (args.fault == 3 && c[0] == c[0]) return;
    for (jm::Index i = 0; i < args.m * args.n; ++i) c[i] = product(args, i / args.n, i % args.n);
    if (args.fault == 1 && launch == 2) c[1] += 1;
    if (args.fault == 4) args.counter[1] = 0;
    if (args.fault == 5) ((char*)args.a.data)[-1] = 0;
    if (args.fault == 6) ((char*)args.b.data)[0] ^= 1;
  }
};

JM_EXPORT_KERNELS(Faulty)
