// The groups of a grouped GEMM: runs of A's rows, each of which has its own matrix of B.
//
// Only the device knows their sizes, as in a model, where a router has just chosen them. So a launch
// has as many slots for strips of rows as any sizes could need, and some of them stay empty.
#pragma once

#include "kernels/common/buffers.hpp"
#include "kernels/lowbit/packed.hpp"
#include "kernels/pack.hpp"

namespace jm::grouped {

// Rows of one group. It is empty unless top < end.
struct Strip {
  int group, top, end;
};

struct Groups {
  const std::int32_t* ends;
  int count;
  unsigned height;  // of a strip

  static Groups of(const Request& request, Index height) {
    return {reinterpret_cast<const std::int32_t*>(request.buffers.ends.data),
            int(request.problem.b_batch), unsigned(height)};
  }

  JM_INLINE Index slots(Index rows) const { return rows / height + count; }

  JM_INLINE Strip strip_in(unsigned slot) const {
    // A group's first slot lies after all the strips that the groups before it can have.
    const auto first_slot = [&](int group) JM_LAMBDA { return start_of(group) / height + group; };
    int group = 0;
    for (int after = count; after - group > 1;) {
      const int middle = (group + after) / 2;
      if (first_slot(middle) <= slot) {
        group = middle;
      } else {
        after = middle;
      }
    }
    const unsigned end = ends[group];
    const unsigned top = sycl::min(start_of(group) + (slot - first_slot(group)) * height, end);
    return {group, int(top), int(sycl::min(top + height, end))};
  }

 private:
  JM_INLINE unsigned start_of(int group) const { return group ? ends[group - 1] : 0; }
};

// Every group's B, in panels: quantised as lowbit/packed.hpp has it, or else bf16 in VNNI.
struct Experts {
  lowbit::Packed packed;
  const std::uint32_t* pairs;  // null if they are quantised

  static Experts pack(Plan& plan, const Request& request, int width) {
    const Problem& problem = request.problem;
    if (problem.weights != Weights::plain) {
      return {lowbit::pack_weights(plan, request, problem.weights, {.width = width})};
    }
    const Panels panels{width, round_up(problem.k, lowbit::kStep), round_up(problem.n, width)};
    auto* target = take_from<std::uint32_t>(request.buffers.weights, plan.weights_bytes,
                                            problem.b_batch * panels.elements() / 2);
    plan.setup = {Pack<std::uint16_t, std::uint16_t, 2>::of(request.gemm_args().b, problem.b_batch,
                                                            problem.k, problem.n, panels, target)};
    return {{.steps = panels.padded_k / lowbit::kStep, .panels = panels.padded_n / width}, target};
  }

  // Panels are numbered through all the groups.
  template <int width>
  JM_INLINE const std::uint32_t* pairs_at(Index panel, Index step) const {
    return pairs + (panel * packed.steps + step) * lowbit::kPairs * width;
  }
};

// Adds to a kernel's description what all grouped kernels share.
inline KernelInfo as_grouped(KernelInfo info) {
  info.op = "grouped_gemm";
  info.dtype = Type::bf16;
  info.weights = lowbit::BlockFormats::ids();
  info.weights.insert(info.weights.begin(), Weights::plain);
  return info;
}

}  // namespace jm::grouped
