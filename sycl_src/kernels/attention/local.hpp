// Attention on any GPU that has tiles, with nothing but joint_matrix's standard operations.
//
// A sub-group has a query for each lane, and keeps their Q and their sums in tiles. The scores of
// 32 keys at a time go through local memory, and come back as weights. Sub-groups never wait for
// each other: they share K and V only through the cache, from copies in which a tile is contiguous.
#pragma once

#include "kernels/attention/args.hpp"
#include "kernels/attention/local_pad.hpp"
#include "kernels/attention/softmax.hpp"
#include "kernels/pack.hpp"
#include "kernels/xe/config.hpp"

namespace jm::attention {

template <class Tiles_>
struct LocalScores {
  using Tiles = Tiles_;
  using Arch = typename Tiles::Arch;
  using Pad = attention::Pad<Tiles>;
  static constexpr Shape tile = Arch::template tile<bf16>;
  static constexpr int kLanes = Arch::sub_group_size, kKeys = Pad::rows;
  using Packer = Pack<bf16, bf16, tile.k>;

  struct Args : attention::Args {
    const bf16 *k_tiles, *v_tiles;
    int sub_groups;
  };
  static constexpr bool large_registers = Arch::has_vnni;  // a property of Intel's GPUs alone
  static constexpr auto properties = xe::properties_of<LocalScores>();

  static KernelInfo describe() {
    KernelInfo info{
        .name = "attention_local",
        .summary = "an online softmax; the scores become weights by way of local memory",
        .op = "attention",
        .family = Arch::family,
        .engine = Tiles::engine,
        .dtype = Type::bf16,
        .tile = tile,
        .sub_group_block = {kKeys, kLanes, tile.k},
        .knobs = {{"wg_m", 128, {32, 64, 128, 256}}}};
    if constexpr (requires { Arch::min_architecture; })
      info.min_architecture = Arch::min_architecture;
    return info;
  }

  static Plan plan(const Request& request) {
    // With 256 registers each, no more than this many sub-groups can be resident together.
    constexpr Index kMostSubGroups = Arch::has_vnni ? 32 : 8;
    Args args{attention::Args::of(request)};
    if (args.head_size != 64 && args.head_size != 128) {
      return Plan::refuse("its head size is 64 or 128, not " + std::to_string(args.head_size));
    }
    const Index most = std::min({kMostSubGroups, request.device.max_group_size / kLanes,
                                 request.device.local_bytes / Pad::bytes}) *
                       kLanes;
    const Index block =
        request.is_fixed("wg_m")
            ? request.knob("wg_m")
            : std::min({request.knob("wg_m"), round_up(args.queries, kLanes), most});
    if (request.is_fixed("wg_m")) {
      if (auto refusal = request.refuse_unless_multiple("wg_m", kLanes, most)) return *refusal;
    }
    args.sub_groups = ceil_div(block, kLanes);

    // Both copies are blocks of 32 keys. K's are in slices along the head, and V's along the keys.
    const Index keys = round_up(args.keys, kKeys), elements = args.matrices * keys * args.head_size;
    auto* scratch = reinterpret_cast<bf16*>(request.buffers.scratch.data);
    args.k_tiles = scratch;
    args.v_tiles = scratch + elements;
    const Index lanes = args.sub_groups * kLanes;
    return {.blocking = {{"wg_m", lanes}},
            .scratch_bytes = 2 * elements * Index{sizeof(bf16)},
            .launches = {Packer::of(args.k_operand().transposed(), args.matrices, args.head_size,
                                    args.keys, {kKeys, args.head_size, keys}, scratch),
                         Packer::of(args.v_operand(), args.matrices, args.keys, args.head_size,
                                    {args.head_size, keys, args.head_size}, scratch + elements),
                         launch<LocalScores>(args, {args.matrices * ceil_div(args.queries, lanes),
                                                    lanes, args.sub_groups * Pad::bytes})}};
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const Tiles tiles(item, args.watch, {local, args.sub_groups * Pad::bytes});
    const sycl::sub_group group = item.get_sub_group();
    // Under a mask the last queries have the most to do, so they start first.
    const std::uint32_t block = args.sub_groups * kLanes, id = item.get_group(0);
    const std::uint32_t blocks = (std::uint32_t(args.queries) + block - 1) / block;
    const Index top = (blocks - 1 - id % blocks) * block + group.get_group_linear_id() * kLanes;
    if (top >= args.queries) return;
    const Pad pad(tiles, group, local);
    const auto at_size = [&](int head_size) JM_LAMBDA {
      attend(args, tiles, pad, group, head_size, id / blocks, top);
    };
    // Hardware gets a copy for each head size, and the emulator, which is slow to compile, just
    // one.
    if constexpr (std::string_view(Tiles::engine) == "emulated") {
      at_size(args.head_size);
    } else {
      args.head_size == 64 ? at_size(64) : at_size(128);
    }
  }

 private:
  JM_INLINE static void attend(const Args& args, const Tiles& tiles, const Pad& pad,
                               sycl::sub_group group, int head_size, Index matrix, Index top) {
    constexpr int kParts = 128 / Pad::rows;
    const auto for_parts = [head_size](auto visit) JM_LAMBDA {
      Tiles::template each<kParts>([&](auto part) JM_LAMBDA {
        if (part * Pad::rows < head_size) visit(part);
      });
    };
    // Lanes beyond the last query repeat it.
    const Index own = top + group.get_local_linear_id(), query = sycl::min(own, args.queries - 1);
    const float scale = args.log2_scale;

    typename Tiles::template Several<typename Pad::Factors, kParts> q;
    typename Tiles::template Several<typename Pad::Sums, kParts> sums;
    for_parts([&](auto part) JM_LAMBDA {
      typedef typename Pad::Words Words __attribute__((may_alias));
      const bf16* row = args.template q_at<bf16>(matrix, query) + part * Pad::rows;
      pad.gather(q[part], [&](int d) JM_LAMBDA {
        return *reinterpret_cast<const Words*>(in_global(row + d).get_raw());
      });
      clear(tiles, sums[part]);
    });

    const Index start = matrix * round_up(args.keys, kKeys) * head_size;
    const bf16 *k = args.k_tiles + start, *v = args.v_tiles + start;
    int keys_left = args.keys_seen_by(sycl::min(top + kLanes, args.queries) - 1);
    const int unseen = keys_left - args.keys_seen_by(query);
    RunningSoftmax<float, HardwareExp2> softmax;
    do {
      typename Pad::Sums products;
      clear(tiles, products);
      for_parts([&](auto part) JM_LAMBDA {
        multiply(tiles, products, k + part * Pad::rows * kKeys, kKeys, q[part]);
      });
      pad.store(products);
      if (keys_left - unseen < kKeys) {
#pragma nounroll
        for (int key = sycl::max(keys_left - unseen, 0); key < kKeys; ++key)
          pad.own_sum(key) = kMasked;
      }
      float scores[kKeys], largest = kMasked;
      Tiles::template each<kKeys>([&](int key) JM_LAMBDA {
        scores[key] = pad.own_sum(key);
        largest = sycl::fmax(largest, scores[key]);
      });

      if (sycl::any_of_group(group, softmax.is_outgrown_by(largest, scale))) {
        const float factor = softmax.raise_to(largest, scale);
        for_parts([&](auto part) JM_LAMBDA {
          pad.store(sums[part]);
#pragma nounroll
          for (int d = 0; d < Pad::rows; ++d) pad.own_sum(d) *= factor;
          pad.load(sums[part]);
        });
      }

      typename Pad::Factors weights;
      pad.gather(weights, [&](int key) JM_LAMBDA {
        typename Pad::Words words;
        unrolled<4>([&](int i) JM_LAMBDA {
          const float even = softmax.weigh(scores[key + 2 * i], scale);
          words[i] = bf16_pair<std::uint32_t>(even, softmax.weigh(scores[key + 2 * i + 1], scale));
        });
        return words;
      });
      for_parts([&](auto part) JM_LAMBDA {
        multiply(tiles, sums[part], v + part * Pad::rows * tile.k, head_size, weights);
      });
      k += kKeys * head_size;
      v += kKeys * head_size;
    } while ((keys_left -= kKeys) > 0);

    const float share = 1 / softmax.total;
    for_parts([&](auto part) JM_LAMBDA {
      pad.store(sums[part]);
      auto* out = in_global(args.out_at(matrix, query) + part * Pad::rows).get_raw();
#pragma nounroll
      for (int d = 0; d < Pad::rows && own == query; d += 4) {
        Vector<float, 4> run;
        unrolled<4>([&](int i) JM_LAMBDA { run[i] = pad.own_sum(d + i) * share; });
        *reinterpret_cast<Vector<float, 4>*>(out + d) = run;
      }
    });
  }

  JM_INLINE static void clear(const Tiles& tiles, typename Pad::Sums& sums) {
    Pad::template for_tiles<Pad::down>(
        sums, [&](auto& sum, int, int) JM_LAMBDA { tiles.fill(sum, 0.f); });
  }

  // sums += a b, where `a` is 32 by 32, and lies in slices of `slice_rows` that are one tile deep.
  JM_INLINE static void multiply(const Tiles& tiles, typename Pad::Sums& sums, const bf16* a,
                                 int slice_rows, typename Pad::Factors& b) {
    Tiles::template each<Pad::deep>([&](auto at) JM_LAMBDA {
      Tiles::template each<Pad::down>([&](auto i) JM_LAMBDA {
        typename Tiles::template A<bf16, tile.m, tile.k> factor;
        tiles.load(factor, in_global(a + (at * slice_rows + i * tile.m) * tile.k), tile.k);
        Tiles::template each<Pad::across>(
            [&](auto j) JM_LAMBDA { tiles.mad(sums[i][j], factor, b[at][j]); });
      });
    });
  }
};

}  // namespace jm::attention
