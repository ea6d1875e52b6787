// Hopper's ceiling: wgmma on operands that never leave shared memory.
#pragma once

#include "arch/nvidia.hpp"
#include "kernels/peak/frame.hpp"
#include "ptx/wgmma.hpp"

namespace jm::peak {

using namespace ptx;

template <class T>
struct WgmmaProbe : Probe {
  static constexpr int kWidth = 256, kSteps = 512, kBytesOfA = kInstructionRows * kRowBytes;
  static constexpr int group_size = 2 * kWarpGroup, groups_per_unit = 1, words = 1;
  // More than is used, so that no two work-groups share a multiprocessor.
  static constexpr int local_bytes = 128 * 1024;
  static constexpr double flops =
      2.0 * 2 * kInstructionRows * kWidth * kRowBytes / sizeof(Stored<T>) * kSteps;

  static KernelInfo describe() {
    return {.name = kMatrix,
            .summary = "wgmma on shared memory alone",
            .family = Nvidia::family,
            .engine = "native",
            .dtype = type_of<T>,
            .tile = {kInstructionRows, kWidth, kInstructionBytes / sizeof(Stored<T>)},
            .min_architecture = 90,
            .max_architecture = 90};
  }

  // As FP8, the usual bits would hold NaNs, and accumulators that are NaN draw less power.
  JM_INLINE static std::uint32_t operand_bits(int index) {
    const std::uint32_t bits = noise(index);
    if constexpr (!is_fp8<T>) return bits;
    return (bits & 0x008f008f) | (noise(~index) & 0x008f008f) << 8 | 0x30303030;
  }

  JM_INLINE static void run(Place place) {
    const auto [item, scratch, local, watch] = place;
    for (int i = item.get_local_id(0); i < (kBytesOfA + kWidth * kRowBytes) / 4; i += group_size) {
      reinterpret_cast<std::uint32_t*>(local)[i] = operand_bits(i);
    }
    order_products_after_stores();
    JM_PTX("bar.sync 0;" :: : "memory");
    const Rows a = Rows::at(ptx::local_address(local));
    Accumulators<kWidth> acc = {};
#pragma nounroll
    for (int step = 0; step < kSteps; ++step) {
      start_products<T, kWidth>(acc, a, a.after(kBytesOfA), step > 0);
      wait_for_products<1>();
    }
    wait_for_accumulators(acc);
    scratch[item.get_local_id(0)] = acc[0];
  }
};

}  // namespace jm::peak
