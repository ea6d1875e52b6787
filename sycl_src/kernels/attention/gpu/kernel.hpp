// Attention on any GPU that has tiles, with nothing but joint_matrix's standard operations.
//
// A sub-group has a query for each lane, and keeps their Q and their accumulators in tiles. The scores of
// 32 keys at a time go through local memory, and come back as weights. Sub-groups never wait for
// each other: they share K and V only through the cache, from copies in which tiles lie close together.
#pragma once

#include "kernels/attention/gpu/exchange.hpp"
#include "kernels/attention/mask.hpp"
#include "kernels/attention/softmax.hpp"
#include "kernels/common/gpu/config.hpp"
#include "kernels/pack.hpp"

namespace jm::attention {

template <class Tiles_>
struct LocalScores {
  using Tiles = Tiles_;
  using Arch = typename Tiles::Arch;
  using Exchange = attention::Exchange<Tiles>;
  static constexpr Shape tile = Arch::template tile<bf16>;
  static constexpr int kLanes = Arch::sub_group_size, kKeys = Exchange::rows;
  static constexpr int kSliceDepth = std::max(tile.k, least_stride<Arch, bf16>);
  using Packer = Pack<bf16, bf16, kSliceDepth>;

  struct Args : MaskedArgs {
    const bf16 *k_tiles, *v_tiles;
    int sub_groups;
  };
  static constexpr bool large_registers = Arch::has_large_registers;
  static constexpr auto properties = gpu::properties_of<LocalScores>();

  static KernelInfo describe() {
    return as_attention(
        {.name = "attention_local",
         .summary = "an online softmax; the scores become weights by way of local memory",
         .family = Arch::family,
         .engine = Tiles::engine,
         .dtype = Type::bf16,
         .tile = tile,
         .sub_group_block = {kKeys, kLanes, tile.k},
         .knobs = {{"wg_m", 128, {32, 64, 128, 256}}},
         .min_architecture = Arch::min_architecture});
  }

  static Plan plan(const Request& request) {
    // With 256 registers each, no more than this many sub-groups can be resident together.
    constexpr Index kMostSubGroups = Arch::has_register_pool ? 8 : 32;
    Args args{MaskedArgs::of(request)};
    if (args.head_size != 64 && args.head_size != 128) {
      return Plan::refuse("its head size is 64 or 128, not " + std::to_string(args.head_size));
    }
    const Index most = std::min({kMostSubGroups, request.device.max_group_size / kLanes,
                                 request.device.local_bytes / Exchange::bytes}) *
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
                                                    lanes, args.sub_groups * Exchange::bytes})}};
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const Tiles tiles(item, args.watch, {local, args.sub_groups * Exchange::bytes});
    const sycl::sub_group group = item.get_sub_group();
    // Under a mask the last queries have the most to do, so they start first.
    const std::uint32_t block = args.sub_groups * kLanes, id = item.get_group(0);
    const std::uint32_t blocks = (std::uint32_t(args.queries) + block - 1) / block;
    const Index top = (blocks - 1 - id % blocks) * block + group.get_group_linear_id() * kLanes;
    Index first = top, count = kLanes;  // it goes through the keys that these queries see
    if constexpr (Arch::has_eu_fusion) {
      // All take the same keys. The compiler believes that only of a value that was broadcast.
      first = sycl::group_broadcast(item.get_group(), (blocks - 1 - id % blocks) * block);
      count = block;
    } else if (top >= args.queries) {
      return;
    }
    const Keys seen = args.mask.seen_by_any(first, sycl::min(first + count, args.queries) - 1);
    const Exchange exchange(tiles, group, local);
    const auto at_size = [&](int head_size) JM_LAMBDA {
      attend(args, tiles, exchange, group, head_size, id / blocks, top, seen);
    };
    // Hardware gets a copy for each head size. The emulator is slow to compile, and gets one.
    if constexpr (Tiles::is_emulated) {
      at_size(args.head_size);
    } else if (args.head_size == 64) {
      at_size(64);
    } else {
      at_size(128);
    }
  }

 private:
  JM_INLINE static void attend(const Args& args, const Tiles& tiles, const Exchange& exchange,
                               sycl::sub_group group, int head_size, unsigned matrix, unsigned top,
                               Keys seen) {
    constexpr int kParts = 128 / Exchange::rows;
    const auto for_parts = [head_size](auto visit) JM_LAMBDA {
      Tiles::template each<kParts>([&](auto part) JM_LAMBDA {
        if (part * Exchange::rows < head_size) visit(part);
      });
    };
    // Lanes beyond the last query repeat it.
    const unsigned own = top + group.get_local_linear_id(),
                   query = std::min<unsigned>(own, args.queries - 1);
    const int out_row = own == query ? matrix * unsigned(args.queries) + own : -1;
    const float scale = args.log2_scale;

    typename Tiles::template Several<typename Exchange::OperandTiles, kParts> q;
    typename Tiles::template Several<typename Exchange::Accumulators, kParts> acc;
    for_parts([&](auto part) JM_LAMBDA {
      typedef typename Exchange::Words Words __attribute__((may_alias));
      const bf16* row = args.template q_at<bf16>(matrix, query) + part * Exchange::rows;
      exchange.gather(q[part], [&](int d) JM_LAMBDA {
        return *reinterpret_cast<const Words*>(in_global(row + d).get_raw());
      });
      clear(tiles, acc[part]);
    });

    const int first_key = seen.first / kKeys * kKeys;
    const Index start = (matrix * round_up(args.keys, kKeys) + first_key) * head_size;
    const bf16 *k = args.k_tiles + start, *v = args.v_tiles + start;
    // Keys are counted back from the last that any lane sees.
    int keys_left = seen.end - first_key;
    const int own_limit = seen.end - args.mask.limit_of(query), window = args.mask.window();
    RunningSoftmax<float, HardwareExp2> softmax;
    do {
      typename Exchange::Accumulators products;
      clear(tiles, products);
      for_parts([&](auto part) JM_LAMBDA {
        multiply(tiles, products, k + part * Exchange::rows * kKeys, kKeys, q[part]);
      });
      exchange.store(products);
      const int until = keys_left - sycl::max(own_limit, 0);
      const int from = keys_left - own_limit - window;
      if (from > 0 || until < kKeys) {
#pragma nounroll
        for (int key = 0; key < kKeys; ++key) {
          if (key < from || key >= until) exchange.own_element(key) = kMasked;
        }
      }
      float scores[kKeys], largest = kMasked;
      Tiles::template each<kKeys>([&](int key) JM_LAMBDA {
        scores[key] = exchange.own_element(key);
        largest = sycl::fmax(largest, scores[key]);
      });

      if (sycl::any_of_group(group, softmax.is_outgrown_by(largest, scale))) {
        const float factor = softmax.raise_to(largest, scale);
        for_parts([&](auto part) JM_LAMBDA {
          exchange.store(acc[part]);
#pragma nounroll
          for (int d = 0; d < Exchange::rows; ++d) exchange.own_element(d) *= factor;
          exchange.load(acc[part]);
        });
      }

      typename Exchange::OperandTiles weights;
      exchange.gather(weights, [&](int key) JM_LAMBDA {
        typename Exchange::Words words;
        unrolled<4>([&](int i) JM_LAMBDA {
          const float even = softmax.weigh(scores[key + 2 * i], scale);
          words[i] = bf16_pair(even, softmax.weigh(scores[key + 2 * i + 1], scale));
        });
        return words;
      });
      for_parts([&](auto part) JM_LAMBDA {
        multiply(tiles, acc[part], v + part * Exchange::rows * kSliceDepth, head_size, weights);
      });
      k += kKeys * head_size;
      v += kKeys * head_size;
    } while ((keys_left -= kKeys) > 0);

    const float share = 1 / softmax.total;
    for_parts([&](auto part) JM_LAMBDA {
      exchange.store(acc[part]);
      auto* out = in_global(args.out_at(0, out_row) + part * Exchange::rows).get_raw();
#pragma nounroll
      for (int d = 0; d < Exchange::rows && out_row >= 0; d += 4) {
        Vector<float, 4> run;
        unrolled<4>([&](int i) JM_LAMBDA { run[i] = exchange.own_element(d + i) * share; });
        *reinterpret_cast<Vector<float, 4>*>(out + d) = run;
      }
    });
  }

  JM_INLINE static void clear(const Tiles& tiles, typename Exchange::Accumulators& acc) {
    Exchange::template for_each<Exchange::down>(
        acc, [&](auto& tile, int, int) JM_LAMBDA { tiles.fill(tile, 0.f); });
  }

  // acc += a b, where `a` is 32 by 32, and lies in slices of `slice_rows` by kSliceDepth.
  JM_INLINE static void multiply(const Tiles& tiles, typename Exchange::Accumulators& acc,
                                 const bf16* a, int slice_rows,
                                 typename Exchange::OperandTiles& b) {
    Tiles::template each<Exchange::deep>([&](auto at) JM_LAMBDA {
      Tiles::template each<Exchange::down>([&](auto i) JM_LAMBDA {
        typename Tiles::template A<bf16, tile.m, tile.k> a_tile;
        const int slice = at * tile.k / kSliceDepth, in_slice = at * tile.k % kSliceDepth;
        const bf16* first = a + (slice * slice_rows + i * tile.m) * kSliceDepth + in_slice;
        tiles.load(a_tile, in_global(first), kSliceDepth);
        Tiles::template each<Exchange::across>(
            [&](auto j) JM_LAMBDA { tiles.mad(acc[i][j], a_tile, b[at][j]); });
      });
    });
  }
};

}  // namespace jm::attention
