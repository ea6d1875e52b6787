// Keeps FP8's accumulators accurate over a long K.
//
// FP8 wgmma cuts every product off 14 bits below the running sum, so its error grows faster than
// the sum does. There are no registers for a second set of accumulators, but there are for half a set:
// now and then the top sixteen bits of each total are set aside, and wgmma goes on with the rest.
#pragma once

#include "kernels/gemm/hopper/config.hpp"

namespace jm::hopper {

constexpr int kMostFp8Depth = 4096;  // of K, before that is done

// The warp's slots, which are empty by then, take as many of the tops as they have room for.
template <class Config>
class HighBits {
  static constexpr int kPairs = Config::block.n / 4;
  static constexpr int kStored = std::min(kPairs, Config::slots* kPieceRegisters);

 public:
  JM_INLINE HighBits(Accumulators<Config::block.n>& acc, std::byte* slots) : slots_(slots) {
    std::uint32_t* own = stored();
    unrolled<kPairs>([&](int i) JM_LAMBDA {
      const std::uint32_t tops = finite(acc[2 * i] >> 16 | (acc[2 * i + 1] & 0xffff0000));
      if (i < kStored) {
        own[i * kWarp] = tops;
      } else {
        tops_[i] = tops;
      }
      add(acc[2 * i], tops << 16, -1);
      add(acc[2 * i + 1], tops & 0xffff0000, -1);
    });
  }

  // If the compiler knew these constants, it would keep the floats above, and spill them.
  JM_INLINE void return_to(Accumulators<Config::block.n>& acc) const {
    const std::uint32_t* own = stored();
    unrolled<kPairs>([&](int i) JM_LAMBDA {
      const std::uint32_t tops = i < kStored ? own[i * kWarp] : tops_[i];
      add(acc[2 * i], tops << ptx::unknown(16), 1);
      add(acc[2 * i + 1], tops & ptx::unknown(0xffff0000), 1);
    });
    sync_warp();
  }

 private:
  JM_INLINE std::uint32_t* stored() const {
    sync_warp();
    return reinterpret_cast<std::uint32_t*>(slots_) + lane();
  }

  JM_INLINE static void add(std::uint32_t& sum, std::uint32_t top, float sign) {
    const float total = sycl::bit_cast<float>(sum) + sign * sycl::bit_cast<float>(top);
    sum = opaque(sycl::bit_cast<std::uint32_t>(total));
  }

  // Infinity less infinity would be NaN.
  JM_INLINE static std::uint32_t finite(std::uint32_t pair) {
    JM_PURE_PTX("min.xorsign.abs.bf16x2 %0, %0, %1;" : "+r"(pair) : "r"(0x7f7f7f7f));
    return pair;
  }

  std::byte* slots_;
  std::uint32_t tops_[kPairs];
};

}  // namespace jm::hopper
