// Low-bit GEMM for many rows on NVIDIA: one launch expands all of B to bf16, and stream-K multiplies.
//
// Both are inside the timing. Expanding takes as long as multiplying some 150 rows, but it is done
// once for each weight, and leaves the loop over K nothing to do but multiply.
#pragma once

#include "kernels/gemm/stream_k/ptx.hpp"
#include "kernels/lowbit/gpu/slab.hpp"

namespace jm::lowbit::gpu {

// A warp decodes one slab, and copies it to where stream_k::PackedB would have it.
template <class Config>
struct Expand {
  using Slab = gpu::Slab<SlabConfig<typename Config::Tiles, Config::tile.m>>;
  static constexpr int kLanes = Config::Arch::sub_group_size, kDepth = Config::block.k;
  static constexpr int kSubGroups = kDepth / kStep, kWords = kStep / per_word<bf16>;

  struct Args {
    Packed packed;
    Operand target;
    unsigned panels, depths, width;
  };
  static constexpr auto properties = syclex::properties{syclex::sub_group_size<kLanes>};

  static Launch of(const Packed& packed, Index matrices, Operand target) {
    const Args args{packed, target, unsigned(packed.panels), unsigned(packed.steps / kSubGroups),
                    unsigned(target.row_stride)};
    return launch<Expand>(args, {matrices * args.panels * args.depths, kSubGroups * kLanes,
                                 kSubGroups * Slab::bytes});
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const sycl::sub_group group = item.get_sub_group();
    const unsigned own = group.get_group_linear_id(), lane = group.get_local_linear_id();
    const unsigned id = item.get_group(0), panel = id / args.depths, depth = id % args.depths;
    const Slab slab(local, own);
    slab.fill(args.packed, panel, depth * kSubGroups + own, lane);
    sycl::group_barrier(group);

    const unsigned left = panel % args.panels * kPanel, in_block = left % args.width;
    const bf16* step =
        args.target.template at<bf16>(panel / args.panels, Index{depth} * kDepth, left - in_block);
    unrolled<kPanel * kWords / kLanes>([&](int i) JM_LAMBDA {
      const unsigned column = (i * kLanes + lane) / kWords, word = lane % kWords;
      auto* target = const_cast<bf16*>(step) + (in_block + column) * kDepth + own * kStep;
      in_global(reinterpret_cast<Word*>(target))[word] = slab.word_of(column, word);
    });
  }
};

template <class Gemm, class T>
struct Expanded {
  using Config = typename Gemm::Config;

  static KernelInfo describe() {
    KernelInfo info = Gemm::describe();
    info.name = "lowbit_expanded_ptx";
    info.summary = "packed weights, expanded to bf16 by a launch of their own for stream_k_ptx";
    info.dtype = type_of<T>;
    info.weights = FormatsFor<T>::ids();
    return info;
  }

  static Plan plan(const Request& request) {
    return Gemm::plan_with(request, [&](Plan& plan, GemmArgs& args, Shape block) {
      const Packed packed = pack_weights(plan, request, format_of<T>(request.problem),
                                         {.width = kPanel, .k_unit = block.k});
      const stream_k::PackedB<Config> b(request.problem, block);
      args.b = b.operand(take_scratch<bf16>(plan, request, b.elements()));
      plan.launches = {Expand<Config>::of(packed, b.matrices, args.b)};
      if constexpr (is_fp8<T>) {
        widen_a(plan, request, args, b.panels.padded_k);
      } else {
        stream_k::make_a_readable<bf16>(plan, request, args, block);
      }
    });
  }

 private:
  static void widen_a(Plan& plan, const Request& request, GemmArgs& args, Index k) {
    const Index row_words = k / CopyA::kEach, words = request.problem.a_batch * args.m * row_words;
    Word* copy = take_scratch<Word>(plan, request, words);
    plan.launches.push_back(
        launch<CopyA>({args.a, type_of<T>, args.m, args.k, args.m, 1, row_words, words, copy},
                      {ceil_div(words, CopyA::kGroupSize), CopyA::kGroupSize}));
    args.a = Realign<bf16>::copy_of(args.a, {args.m, k}, copy);
  }
};

}  // namespace jm::lowbit::gpu
