// Hopper's ceiling: wgmma on operands that never leave local memory.
#pragma once

#include "arch/nvidia.hpp"
#include "kernels/gpu_peak.hpp"
#include "kernels/hopper/wgmma.hpp"

namespace jm::hopper {

template <class T>
struct WgmmaProbe {
  static constexpr int kWidth = 256, kSteps = 512, kBytesOfA = kInstructionRows * kRowBytes;
  static constexpr int group_size = 2 * kWarpGroup, groups_per_unit = 1, words = 1;
  // More than is used, so that no two work-groups share a multiprocessor.
  static constexpr int local_bytes = 128 * 1024;
  static constexpr double flops =
      2.0 * 2 * kInstructionRows * kWidth * kRowBytes / sizeof(Stored<T>) * kSteps;

  static KernelInfo describe() {
    return {.name = "peak_matrix",
            .summary = "wgmma on local memory alone",
            .family = Nvidia::family,
            .engine = "native",
            .dtype = type_of<T>,
            .tile = {kInstructionRows, kWidth, kInstructionBytes / sizeof(Stored<T>)},
            .min_architecture = 90,
            .max_architecture = 90};
  }

  // As FP8, the usual bits would hold NaNs, and sums that are NaN draw less power.
  JM_INLINE static std::uint32_t operand_bits(int index) {
    const std::uint32_t bits = gpu::scrambled(index);
    if constexpr (!is_fp8<T>) return bits;
    return (bits & 0x008f008f) | (gpu::scrambled(~index) & 0x008f008f) << 8 | 0x30303030;
  }

  JM_INLINE static void run(Item item, std::uint32_t* memory, std::byte* local) {
    for (int i = item.get_local_id(0); i < (kBytesOfA + kWidth * kRowBytes) / 4; i += group_size) {
      reinterpret_cast<std::uint32_t*>(local)[i] = operand_bits(i);
    }
    order_products_after_stores();
    JM_PTX("bar.sync 0;" :: : "memory");
    const Rows a = Rows::at(ptx::local_address(local));
    Sums<kWidth> sums = {};
#pragma nounroll
    for (int step = 0; step < kSteps; ++step) {
      start_products<T, kWidth>(sums, a, a.after(kBytesOfA), step > 0);
      wait_for_products<1>();
    }
    wait_for_sums(sums);
    memory[item.get_local_id(0)] = sums[0];
  }
};

}  // namespace jm::hopper
