// Kernels: ladder1_scalar
// For any SYCL GPU: what runs where there is no matrix unit, or where it lacks the type.
#include "kernels/gpu_peak.hpp"
#include "kernels/ladder/1_scalar.hpp"

using namespace jm;

struct NoTiles {
  struct Arch {
    static constexpr const char* family = "any";
    static constexpr int min_architecture = 0;
  };
  static constexpr const char* engine = "simd";
};

template <class T>
using Plain = ladder::Scalar<NoTiles, T>;

JM_EXPORT_KERNELS(Plain<bf16>, Plain<fp16>, Plain<float>, Plain<int8>,
                  gpu::Peak<gpu::VectorProbe<NoTiles::Arch>>,
                  gpu::Peak<gpu::MemoryProbe<NoTiles::Arch, 12>>)
