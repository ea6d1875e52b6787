// Attention for a few queries on any GPU's tiles, where reading K and V is all that takes time.
//
// Both are read in place, once for all the heads that share them. A work-group is one sub-group,
// which takes a tile's height of queries and a part of the keys. The scores are K Q^T, so that K is
// a row-major A and a lane has one query's scores. The result is P V, so that V is a row-major B.
#pragma once

#include "kernels/attention/gpu/step_rows.hpp"
#include "kernels/attention/split.hpp"
#include "kernels/common/gpu/config.hpp"

namespace jm::attention {

template <class Tiles_>
struct Decode {
  using Tiles = Tiles_;
  using Arch = typename Tiles::Arch;
  using Args = SplitArgs;
  static constexpr Shape tile = Arch::template tile<bf16>;
  static constexpr int kLanes = Arch::sub_group_size, kKeys = Args::kKeys, kLargestHead = 128;
  static constexpr int kWeightPitch = kKeys + Arch::local_row_padding;
  // Eight lanes have half the bytes of registers, and so no room to load far ahead.
  static constexpr int kStepsInFlight = kLanes == 8 || Tiles::is_emulated ? 1 : 4;
  static constexpr bool large_registers = Arch::has_large_registers;
  static constexpr auto properties = gpu::properties_of<Decode>();

  using Rows = std::conditional_t<Arch::has_register_pool,
                                  RowsThroughLocal<kKeys, kLargestHead, kLanes>, RowsInPlace>;

  // The sub-group's local memory. 16-bit values are written in pairs.
  struct Local {
    std::uint32_t q[tile.n * kLargestHead / 2];
    float scores[kKeys][tile.n];
    std::uint32_t weights[tile.m][kWeightPitch / 2];
    float result[tile.m][tile.n];
    [[no_unique_address]] typename Rows::Local rows;
    alignas(64) float factors[tile.m];
  };

  static KernelInfo describe() {
    return as_attention({.name = "attention_decode",
                         .summary = "a few queries: K and V are read in place, in parts",
                         .family = Arch::family,
                         .engine = Tiles::engine,
                         .dtype = Type::bf16,
                         .tile = tile,
                         .sub_group_block = {tile.m, kKeys, tile.k},
                         .knobs = {Args::knob()},
                         .min_architecture = Arch::min_architecture});
  }

  static Plan plan(const Request& request) {
    // As many as are resident. A compute unit is a multiprocessor, or one of Intel's vector engines.
    constexpr Index kSubGroupsPerUnit = Arch::has_register_pool ? 8 : 4;
    Args args{MaskedArgs::of(request)};
    if (args.head_size != 64 && args.head_size != kLargestHead) {
      return Plan::refuse("its head size is 64 or 128, not " + std::to_string(args.head_size));
    }
    if (args.keys < kKeys) return Plan::refuse("it needs at least 32 keys");
    Plan plan;
    const Index resident = kSubGroupsPerUnit * request.device.compute_units;
    if (auto refusal = args.split_or_refuse(request, plan, tile.m, resident)) return *refusal;
    plan.launches = {launch<Decode>(args, {args.tasks(), kLanes, sizeof(Local)})};
    MergeParts::add_to(plan, args);
    return plan;
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* memory) {
    const Tiles tiles(item, args.watch, {memory, sizeof(Local)});
    const sycl::sub_group group = item.get_sub_group();
    Local& local = *in_local(reinterpret_cast<Local*>(memory)).get_raw();
    const Task task = args.task_at(item.get_group(0));
    const int head_size = args.head_size, lane = group.get_local_linear_id();
    // Lanes beyond the last query repeat it.
    const int rows = sycl::min<Index>(tile.m, args.queries - task.top);
    const Keys seen = args.mask.seen_by(task.top + sycl::min(lane, rows - 1));
    const float scale = args.log2_scale;

    // Calls visit(j, d) for each tile of the result.
    const auto along_head = [&](auto visit) JM_LAMBDA {
      Tiles::template each<kLargestHead / tile.n>([&](auto j) JM_LAMBDA {
        if (j * tile.n < 64 || head_size > 64) visit(j, j * tile.n);
      });
    };
    Several<typename Tiles::template Accumulator<float, tile.m, tile.n>, kLargestHead / tile.n> acc;
    Tiles::template each<kLargestHead / tile.n>([&](auto j) JM_LAMBDA { tiles.fill(acc[j], 0.f); });
    // Lets the lanes go through the queries' rows of one tile of the result, times their factors.
    const auto scaled = [&](auto& part, auto use) JM_LAMBDA {
      tiles.store(part, in_local(local.result[0]), tile.n);
      sycl::group_barrier(group);
#pragma nounroll
      for (int i = lane; i < rows * tile.n; i += kLanes) {
        const int row = i / tile.n, d = i % tile.n;
        use(row, d, local.result[row][d] * local.factors[row]);
      }
      sycl::group_barrier(group);
    };
    // The last step moves back to stay inside K, and masks the keys that it has thus met twice.
    const auto first_of = [&](unsigned step) JM_LAMBDA -> int {
      return sycl::min(task.first_key + step * kKeys, args.keys - kKeys);
    };
    const auto rows_of = [&](const void* array, unsigned step) JM_LAMBDA {
      return static_cast<const bf16*>(array) +
             (task.matrix * args.keys + first_of(step)) * head_size;
    };
    Rows operand(local.rows, group, head_size);
    operand.fetch(rows_of(args.k, 0));
    copy_queries(args, task, rows, lane, local);
    sycl::group_barrier(group);

    RunningSoftmax<float, HardwareExp2> softmax;
#pragma nounroll
    for (unsigned step = 0; step < args.steps; ++step) {
      const Index due = task.first_key + step * kKeys;
      const int first = first_of(step);
      const int from = sycl::max<Index>(seen.first, due) - first, until = seen.end - first;
      operand.advance();
      operand.fetch(rows_of(args.v, step));

      Several<typename Tiles::template Accumulator<float, tile.m, tile.n>, kKeys / tile.m> products;
      Tiles::template each<kKeys / tile.m>([&](auto i) JM_LAMBDA { tiles.fill(products[i], 0.f); });
#pragma unroll kStepsInFlight
      for (int d = 0; d < head_size; d += tile.k) {
        typename Tiles::template B<bf16, tile.k, tile.n, k_major_layout<Arch>> q;
        tiles.load(q, as_halves(local.q + d / 2 * tile.n), Arch::has_vnni ? 2 * tile.n : tile.k);
        Tiles::template each<kKeys / tile.m>([&](auto i) JM_LAMBDA {
          typename Tiles::template A<bf16, tile.m, tile.k> k;
          tiles.load(k, operand.at(i * tile.m, d), operand.stride);
          tiles.mad(products[i], k, q);
        });
      }
      Tiles::template each<kKeys / tile.m>([&](auto i) JM_LAMBDA {
        tiles.store(products[i], in_local(local.scores[i * tile.m]), tile.n);
      });
      sycl::group_barrier(group);

      const auto score = [&](int key) JM_LAMBDA {
        const float product = local.scores[key][lane % tile.n];
        return key >= from && key < until ? product : kMasked;
      };
      float largest = kMasked;
      for (int key = 0; key < kKeys; ++key) largest = sycl::fmax(largest, score(key));
      if (sycl::any_of_group(group, softmax.is_outgrown_by(largest, scale))) {
        const float factor = softmax.raise_to(largest, scale);
        if (lane < tile.m) local.factors[lane] = factor;
        along_head([&](auto j, int) JM_LAMBDA {
          if (step == 0) return;
          scaled(acc[j],
                 [&](int row, int d, float value) JM_LAMBDA { local.result[row][d] = value; });
          tiles.load(acc[j], in_local(local.result[0]), tile.n);
          sycl::group_barrier(group);
        });
      }
      if (lane < tile.m) {
        for (int key = 0; key < kKeys; key += 2) {
          const float even = softmax.weigh(score(key), scale);
          local.weights[lane][key / 2] = bf16_pair(even, softmax.weigh(score(key + 1), scale));
        }
      }
      sycl::group_barrier(group);
      operand.advance();
      if (step + 1 < args.steps) operand.fetch(rows_of(args.k, step + 1));

#pragma unroll kStepsInFlight
      for (int i = 0; i < kKeys / tile.k; ++i) {
        typename Tiles::template A<bf16, tile.m, tile.k> weights;
        tiles.load(weights, as_halves(local.weights[0] + i * tile.k / 2), kWeightPitch);
        along_head([&](auto j, int d) JM_LAMBDA {
          typename Tiles::template B<bf16, tile.k, tile.n, Layout::row_major> v;
          tiles.load(v, operand.at(i * tile.k, d), operand.stride);
          tiles.mad(acc[j], weights, v);
        });
      }
    }

    if (lane < rows) {
      args.weights[args.place_of(task, lane)] = {softmax.reference, softmax.total};
      local.factors[lane] = Args::share_of(softmax.total);
    }
    along_head([&](auto j, int first) JM_LAMBDA {
      scaled(acc[j], [&](int row, int d, float value) JM_LAMBDA {
        args.results[args.place_of(task, row) * head_size + first + d] = value;
      });
    });
  }

 private:
  template <class Tile, int count>
  using Several = typename Tiles::template Several<Tile, count>;

  JM_INLINE static auto as_halves(const std::uint32_t* pairs) {
    return in_local(reinterpret_cast<const bf16*>(pairs));
  }

  // As the tiles of a B, one after another.
  JM_INLINE static void copy_queries(const Args& args, const Task& task, int rows, int lane,
                                     Local& local) {
    constexpr int kPairs = tile.k / 2;  // in a tile's column
#pragma unroll kStepsInFlight
    for (int column = 0; column < tile.n; ++column) {
      const bf16* query = args.q_at<bf16>(task.matrix, task.top + sycl::min(column, rows - 1));
      for (int pair = lane; pair < args.head_size / 2; pair += kLanes) {
        const int place = Arch::has_vnni
                              ? pair * tile.n + column
                              : (pair / kPairs * tile.n + column) * kPairs + pair % kPairs;
        local.q[place] = reinterpret_cast<const std::uint32_t*>(query)[pair];
      }
    }
  }
};

}  // namespace jm::attention
