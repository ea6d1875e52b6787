// Kernels: hopper hopper_stream_k
#include "kernels/hopper/kernels.hpp"
#include "kernels/hopper/peak.hpp"

using namespace jm;
using hopper::Sizes;

// Fewer blocks than bf16 has, for the sake of the build's time.
template <class T>
using Hopper = hopper::Persistent<T, Sizes{.consumers = 2, .width = 256, .slots = 2, .held = 4},
                                  Sizes{.consumers = 2, .width = 64, .slots = 2, .held = 0}>;
template <class T>
using Fp8 = hopper::Persistent<T, Sizes{.consumers = 2, .width = 256, .slots = 2, .held = 4},
                               Sizes{.consumers = 2, .width = 128, .slots = 1, .held = 3},
                               Sizes{.consumers = 2, .width = 64, .slots = 2, .held = 0}>;
template <class T>
using Peak = gpu::Peak<hopper::WgmmaProbe<T>>;

JM_EXPORT_KERNELS(Hopper<fp16>, Hopper<tf32>, Hopper<int8>, Fp8<e4m3>, Fp8<e5m2>,
                  hopper::StreamK<fp16>, hopper::StreamK<tf32>, hopper::StreamK<int8>,
                  hopper::StreamK<e4m3>, hopper::StreamK<e5m2>, Peak<fp16>, Peak<tf32>, Peak<int8>,
                  Peak<e4m3>, Peak<e5m2>)
