// What the low-bit CPU kernels share: how they read A and B.
//
// A is widened in a launch of its own, so one compiled kernel serves bf16 and both FP8 types.
#pragma once

#include "kernels/common/cpu/finish.hpp"
#include "kernels/common/cpu/micro.hpp"
#include "kernels/lowbit/packed.hpp"

namespace jm::lowbit {

using Words = Vector<std::uint32_t>;

// Reads the steps of a panel in order, sixteen columns at a time.
template <class F, int width>
class PanelReader {
 public:
  JM_INLINE PanelReader(const Packed& packed, Index panel)
      : codes_(packed.codes.run_at(panel, 0)),
        step_scales_(packed.step_scales.run_at(panel, 0)),
        block_scales_(packed.block_scales.run_at(panel, 0)) {}

  JM_INLINE Step<F, Words> load(std::size_t step, int column) const {
    Step<F, Words> loaded;
    unrolled<F::bits>([&](int word) JM_LAMBDA {
      loaded.codes[word] = load_vector<Words>(codes_ + (step * F::bits + word) * width + column);
    });
    if constexpr (HasStepScales<F>) {
      const auto halves = load_vector<Vector<std::uint16_t>>(step_scales_ + step * width + column);
      loaded.step_scales = each_as<std::uint32_t>(halves);
    }
    if constexpr (HasBlockScales<F>) {
      const std::size_t block = step / (F::block / kStep);
      loaded.block_scales = load_vector<Words>(block_scales_ + block * width + column);
    }
    return loaded;
  }

 private:
  const std::uint32_t* codes_;
  const std::uint16_t* step_scales_;
  const std::uint32_t* block_scales_;
};

// Writes A as the strips of cpu/pack_a.hpp, of bf16 or float. Their padding is the scratch's zeros.
template <class To>
struct WidenA {
  static constexpr Index kDepth = 2048;  // of a work-item's share

  struct Args : GemmArgs {
    Type type;
    Shape step;
    To* strips;
    float* sums;  // if wanted, of every sixteen elements of the strips
  };
  static constexpr auto properties = kOneWorkItem;

  // Gives the plan its scratch and its first launch.
  static Args add_to(Plan& plan, const Request& request, Type type, Shape step, bool with_sums) {
    const Problem& problem = request.problem;
    const Index strips = problem.a_batch * ceil_div(problem.m, step.m);
    const Index elements = strips * step.m * round_up(problem.k, kStep);
    const auto base = reinterpret_cast<std::uintptr_t>(request.buffers.scratch.data);
    const Args args{request.gemm_args(), type, step, reinterpret_cast<To*>(base),
                    with_sums ? reinterpret_cast<float*>(base + elements * sizeof(To)) : nullptr};
    plan.scratch_bytes = elements * sizeof(To) + with_sums * elements / kLanes * sizeof(float);
    plan.launches.push_back(launch<WidenA>(args, {strips * ceil_div(problem.k, kDepth), 1}));
    return args;
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte*) {
    const Index shares = ceil_div(args.k, kDepth);
    const Index strip = item.get_group(0) / shares, first = item.get_group(0) % shares * kDepth;
    if (args.type == Type::bf16) {
      widen<std::uint16_t>(args, strip, first,
                           [](Words x) JM_LAMBDA { return from_bits(x << 16); });
    } else {
      widen<std::uint8_t>(args, strip, first, [&](Words x) JM_LAMBDA {
        return args.type == Type::e4m3 ? E4m3::number(x) : E5m2::number(x);
      });
    }
  }

 private:
  template <class Bits, class Decode>
  JM_INLINE static void widen(const Args& args, Index strip, Index first, Decode decode) {
    const Shape step = args.step;
    const Index strips = ceil_div(args.m, step.m), top = strip % strips * step.m;
    const Index last = sycl::min(first + kDepth, args.k), stride = args.a.column_stride;
    for (Index row = 0; row < sycl::min<Index>(step.m, args.m - top); ++row) {
      const Bits* source = args.a.template at<Bits>(strip / strips, top + row, 0);
      const Index start = strip * step.m * round_up(args.k, kStep) + row * step.k;
      for (Index k = first; k < last; k += kLanes) {
        Vector<Bits> bits = 0;
        if (stride == 1 && k + kLanes <= last) {
          bits = load_vector<Vector<Bits>>(source + k);
        } else {
          for (int i = 0; i < kLanes && k + i < last; ++i) bits[i] = source[(k + i) * stride];
        }
        const Index in_piece = k & (step.k - 1), at = start + (k - in_piece) * step.m + in_piece;
        store(args, at, decode(each_as<std::uint32_t>(bits)));
      }
    }
  }

  JM_INLINE static void store(const Args& args, Index at, Vector<float> values) {
    if constexpr (std::is_same_v<To, bf16>) {
      store_vector(args.strips + at,
                   each_as<std::uint16_t>(__builtin_bit_cast(Words, values) >> 16));
    } else {
      store_vector(args.strips + at, values);
      if (!args.sums) return;
      const auto eight = values.lo + values.hi;
      const auto four = eight.lo + eight.hi;
      args.sums[at / kLanes] = (four.x + four.z) + (four.y + four.w);
    }
  }
};

}  // namespace jm::lowbit
