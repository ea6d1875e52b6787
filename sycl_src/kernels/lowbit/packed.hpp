// Low-bit weights as kernels read them, and the set-up launch that puts them so.
//
// There are three planes: codes, step scales and block scales. Each is cut into panels of `width`
// columns that hold all of K. Within a panel a column keeps a run of consecutive items together,
// and the runs of neighbouring columns lie side by side, so that loads are whole vectors on a CPU
// and coalesce on a GPU. Padding is zeros, which every format decodes to zero.
#pragma once

#include "core/entry.hpp"
#include "kernels/lowbit/step.hpp"

namespace jm::lowbit {

// What a kernel chooses. A column's items along K are padded to whole runs.
struct Arrangement {
  int width;
  int code_run = 1, step_run = 1, block_run = 1;
  int k_unit = kStep;  // K is padded to a multiple of this
};

template <class T>
struct Plane {
  T* data;
  Index items;  // in a column
  int width, run;

  // Panels are numbered through the whole batch.
  JM_INLINE T* at(Index panel, Index item, int column = 0) const {
    return data + (panel * items + item / run * run) * width + column * run + item % run;
  }
  // For an item that starts a run; it needs no division.
  JM_INLINE T* run_at(Index panel, Index item) const {
    return data + (panel * items + item) * width;
  }
};

struct Packed {
  Weights format;
  Index steps, panels;                // of one matrix
  Plane<std::uint32_t> codes;         // item: step * bits + word
  Plane<std::uint16_t> step_scales;   // item: step
  Plane<std::uint32_t> block_scales;  // item: k / block

  // One column's step, in any arrangement. A fast kernel has wider loads of its own.
  template <class F>
  JM_INLINE Step<F, std::uint32_t> load(Index panel, Index step, int column) const {
    Step<F, std::uint32_t> loaded;
    unrolled<F::bits>(
        [&](int i) JM_LAMBDA { loaded.codes[i] = *codes.at(panel, step * F::bits + i, column); });
    if constexpr (HasStepScales<F>) loaded.step_scales = *step_scales.at(panel, step, column);
    if constexpr (HasBlockScales<F>) {
      loaded.block_scales = *block_scales.at(panel, step / (F::block / kStep), column);
    }
    return loaded;
  }
};

// A work-item packs one step of one column.
struct PackWeights {
  static constexpr int kGroupSize = 64;

  struct Args {
    Operand source;  // in bytes, with a block for a row
    Index k, n, batch;
    Packed packed;
  };
  static constexpr auto properties = syclex::properties{};

  JM_INLINE static void run(const Args& args, Item item, std::byte*) {
    const Packed& to = args.packed;
    const int width = to.codes.width;
    const Index id = item.get_group(0) * kGroupSize + item.get_local_id(0);
    const Index panel = id / width / to.steps, step = id / width % to.steps;
    if (panel >= args.batch * to.panels) return;
    const int in_panel = id % width;
    const Index matrix = panel / to.panels, column = panel % to.panels * width + in_panel;
    const int count = column < args.n ? sycl::min(args.k - step * kStep, Index{kStep}) : 0;

    std::uint8_t codes[kStep] = {};
    unsigned step_scales = 0, block_scales = 0;
    int bits = 0, steps_per_block = 1;
    AllFormats::with(to.format, [&]<class F>(F) JM_LAMBDA {
      const auto block_of = [&](Index k) JM_LAMBDA {
        return args.source.at<std::uint8_t>(matrix, k / F::block, column);
      };
      const Index first = step * kStep;
      bits = F::bits;
      steps_per_block = ceil_div(F::block, kStep);
#pragma nounroll
      for (int i = 0; i < count; ++i)
        codes[i] = F::code(block_of(first + i), (first + i) % F::block);
      if (count <= 0) return;
      if constexpr (HasStepScales<F>) {
        step_scales = F::step_scales(block_of(first), first % F::block / kStep);
      }
      if constexpr (HasBlockScales<F>) block_scales = F::block_scales(block_of(first));
    });

#pragma nounroll
    for (int word = 0; word < bits; ++word) {
      *to.codes.at(panel, step * bits + word, in_panel) = code_word(codes, bits, word);
    }
    if (to.step_scales.items) *to.step_scales.at(panel, step, in_panel) = step_scales;
    if (to.block_scales.items && step % steps_per_block == 0) {
      *to.block_scales.at(panel, step / steps_per_block, in_panel) = block_scales;
    }
  }

 private:
  JM_INLINE static std::uint32_t code_word(const std::uint8_t* codes, int bits, int word) {
    const int low = low_plane_bits(bits), below = word < low ? 0 : low;
    const int width = word < low ? low : bits - low, count = kStep / width;
    std::uint32_t value = 0;
#pragma nounroll
    for (int k = (word - below) * count; k < (word - below + 1) * count; ++k) {
      const std::uint32_t in_plane = (codes[k] >> below) & ((1u << width) - 1);
      value |= in_plane << place_in_plane(width, k).shift;
    }
    return value;
  }
};

// B's format, for a kernel whose A has the type T.
template <class T>
Weights format_of(const Problem& problem) {
  if (problem.weights != Weights::plain) return problem.weights;
  return std::is_same_v<T, e5m2> ? Weights::e5m2 : Weights::e4m3;
}

// The formats that go with an A of type T.
template <class T>
using FormatsFor = std::conditional_t<std::is_same_v<T, bf16>, BlockFormats, Fp8Formats>;

// Lists a kernel for an A of type T. The code that multiplies is the same for all of them.
template <class Kernel, class T>
struct ForA {
  static KernelInfo describe() {
    KernelInfo info = Kernel::describe();
    info.dtype = type_of<T>;
    info.entry = entry_name<Kernel>();
    info.weights = FormatsFor<T>::ids();
    return info;
  }

  static Plan plan(const Request& request) {
    return Kernel::plan(request, type_of<T>, format_of<T>(request.problem));
  }
};

template <class Kernel>
using ForEachA = KernelList<ForA<Kernel, bf16>, ForA<Kernel, e4m3>, ForA<Kernel, e5m2>>;

// Gives a plan its packed weights: their size, and the launch that makes them.
inline Packed pack_weights(Plan& plan, const Request& request, Weights format, Arrangement shape) {
  const Problem& problem = request.problem;
  Packed packed{.format = format,
                .steps = round_up(problem.k, shape.k_unit) / kStep,
                .panels = ceil_div(problem.n, shape.width)};
  const Index columns = problem.b_batch * packed.panels * shape.width;
  const auto place = [&]<class T>(Plane<T>& plane, Index items, int run) {
    const Index start = round_up(plan.weights_bytes, 256);
    const auto base = reinterpret_cast<std::uintptr_t>(request.buffers.weights.data);
    plane = {reinterpret_cast<T*>(base + start), round_up(items, run), shape.width, run};
    if (items) plan.weights_bytes = start + columns * plane.items * sizeof(T);
  };

  Operand source = request.gemm_args().b;
  AllFormats::with(format, [&]<class F>(F) {
    place(packed.codes, packed.steps * F::bits, shape.code_run);
    place(packed.step_scales, HasStepScales<F> ? packed.steps : 0, shape.step_run);
    place(packed.block_scales, HasBlockScales<F> ? ceil_div(packed.steps * kStep, F::block) : 0,
          shape.block_run);
    if constexpr (F::block > 1) {
      const Index row = problem.k / F::block * F::block_bytes;
      source = {source.data, problem.b_batch > 1 ? problem.n * row : 0, F::block_bytes, row};
    }
  });
  plan.setup.push_back(launch<PackWeights>(
      {source, problem.k, problem.n, problem.b_batch, packed},
      {ceil_div(columns * packed.steps, PackWeights::kGroupSize), PackWeights::kGroupSize}));
  return packed;
}

}  // namespace jm::lowbit
