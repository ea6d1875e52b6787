// Attention for a few queries on a CPU's vector unit, where reading K and V is all that takes time.
//
// Both are read in place, once for all the heads that share them. Tiles would need V transposed or
// interleaved first, which costs as much as these few products. Queries go four at a time, and a
// vector of scores holds those four for each of four keys.
#pragma once

#include "kernels/attention/split.hpp"
#include "kernels/common/cpu/micro.hpp"
#include "kernels/common/cpu/work_queues.hpp"

namespace jm::attention {

template <class T>
struct DecodeOnCpu {
  using Floats = Vector<float>;
  using Softmax = RunningSoftmax<Floats, PolynomialExp2<false>>;
  static constexpr int kKeys = SplitArgs::kKeys, kQueries = 4, kMostQueries = 16;
  static constexpr int kRun = 2 * kLanes;  // of the elements of a head that are read at once

  struct Args : SplitArgs {
    cpu::WorkQueues queues;
  };
  static constexpr auto properties = kOneWorkItem;

  static KernelInfo describe() {
    return as_attention({.name = "attention_simd_decode",
                         .summary = "a few queries: K and V are read in place, in parts",
                         .family = "avx2",
                         .engine = "simd",
                         .dtype = type_of<T>,
                         .knobs = {Args::knob()}});
  }

  static Plan plan(const Request& request) {
    // Threads never run alike, so each should have several tasks.
    constexpr Index kTasksPerThread = 4;
    Args args{{MaskedArgs::of(request)}};
    if (args.head_size % kRun || local_bytes(args) > request.device.local_bytes) {
      return Plan::refuse("its head size is a multiple of 32 that fits in local memory, not " +
                          std::to_string(args.head_size));
    }
    Plan plan;
    const Index wanted = kTasksPerThread * request.device.compute_units;
    if (auto refusal = args.split_or_refuse(request, plan, kMostQueries, wanted)) return *refusal;
    args.queues = cpu::WorkQueues(plan, request, args.tasks());
    plan.launches = {launch<DecodeOnCpu>(args, args.queues.grid(local_bytes(args)))};
    MergeParts::add_to(plan, args);
    return plan;
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    args.queues.work(item, [&](Index id, Index /*next*/) JM_LAMBDA {
      const Task task = args.task_at(id);
      const int rows = sycl::min<Index>(kMostQueries, args.queries - task.top);
      const auto for_fours = [&](auto visit) JM_LAMBDA {
        std::byte* memory = cpu::on_a_cache_line(local);
        for (int row = 0; row < rows; row += kQueries, memory += Four::bytes(args.head_size)) {
          visit(Four(args, memory), row, sycl::min(kQueries, rows - row));
        }
      };
      for_fours([&](Four four, int row, int count)
                    JM_LAMBDA { four.start(task.matrix, task.top + row, count); });
      const Index end = sycl::min(task.first_key + Index{args.steps} * kKeys, args.keys);
      for (Index first = task.first_key; first < end; first += kKeys) {
        const int keys = sycl::min<Index>(kKeys, end - first);
        for_fours([&](Four four, int, int) JM_LAMBDA { four.attend(task.matrix, first, keys); });
      }
      for_fours([&](Four four, int row, int count) JM_LAMBDA { four.finish(task, row, count); });
    });
  }

 private:
  static Index local_bytes(const Args& args) {
    return cpu::kLineBytes + kMostQueries / kQueries * Four::bytes(args.head_size);
  }

  // A run as floats. bf16 widens fastest into its even and its odd elements.
  struct Run {
    Floats half[2];

    JM_INLINE explicit Run(const T* source) {
      if constexpr (std::is_same_v<T, bf16>) {
        const auto pairs = load_vector<Vector<std::uint32_t>>(source);
        half[0] = __builtin_bit_cast(Floats, pairs << 16);
        half[1] = __builtin_bit_cast(Floats, pairs & 0xffff0000u);
      } else {
        unrolled<2>([&](int i) JM_LAMBDA { half[i] = load_widened(source + i * kLanes); });
      }
    }

    static constexpr int place_of(int element) {
      return std::is_same_v<T, bf16> ? element % 2 * kLanes + element / 2 : element;
    }
  };

  // Lane i of the result is the sum of the lanes of vector i.
  JM_INLINE static Floats sums_of(Floats (&vectors)[kLanes]) {
    unrolled<kLanes - 1>([&](auto turn) JM_LAMBDA {
      constexpr int count = std::bit_floor(unsigned{kLanes - 1 - turn});  // left after this round
      constexpr int i = turn - (kLanes - 2 * count);
      const Vector<float, 2 * kLanes> both = __builtin_shufflevector(
          vectors[2 * i], vectors[2 * i + 1], 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
          16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31);
      vectors[i] = both.even + both.odd;
    });
    return vectors[0];
  }

  // All that is kept for four queries in local memory.
  class Four {
    struct State {
      Softmax softmax;
      Vector<int> first_key, end_key;
    };

   public:
    JM_INLINE static Index bytes(Index head_size) {
      return sizeof(State) + 2 * kQueries * head_size * sizeof(float);
    }

    JM_INLINE Four(const Args& args, std::byte* memory)
        : args_(args),
          runs_(args.head_size / kRun),
          state_(*reinterpret_cast<State*>(memory)),
          q_(reinterpret_cast<Floats (*)[kQueries][2]>(&state_ + 1)),
          acc_(q_ + runs_) {}

    // Queries beyond `count` repeat the last.
    JM_INLINE void start(Index matrix, Index top, int count) const {
      state_.softmax = {};
      Vector<int, kQueries> first, end;
      unrolled<kQueries>([&](int i) JM_LAMBDA {
        const Index query = top + sycl::min(i, count - 1);
        const Keys seen = args_.mask.seen_by(query);
        first[i] = seen.first;
        end[i] = seen.end;
        for (int run = 0; run < runs_; ++run) {
          const Run q(args_.template q_at<T>(matrix, query) + run * kRun);
          unrolled<2>([&](int h) JM_LAMBDA { q_[run][i][h] = q.half[h], acc_[run][i][h] = 0; });
        }
      });
      state_.first_key = first.s0123012301230123;
      state_.end_key = end.s0123012301230123;
    }

    JM_INLINE void attend(Index matrix, Index first_key, int keys) const {
      const Index start = (matrix * args_.keys + first_key) * args_.head_size;
      const float scale = args_.log2_scale;
      const int vectors = ceil_div(keys, 4);
      Floats scores[kKeys / 4], top = kMasked;
#pragma nounroll
      for (int i = 0; i < vectors; ++i) {
        constexpr Vector<int> kKeyOfLane{0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3};
        const Vector<int> key = kKeyOfLane + int(first_key + 4 * i);
        const T* k = static_cast<const T*>(args_.k) + start + 4 * i * args_.head_size;
        const auto is_seen = (key >= state_.first_key) & (key < state_.end_key);
        scores[i] = is_seen ? products(k, keys - 4 * i) : Floats(kMasked);
        top = larger(top, scores[i]);
      }

      Softmax softmax = state_.softmax;
      if (is_any(softmax.is_outgrown_by(top, scale))) {
        top = larger(top, top.s456789abcdef0123);
        const Floats factor = softmax.raise_to(larger(top, top.s89abcdef01234567), scale);
        for (int run = 0; run < runs_; ++run) {
          for_halves([&](int i, int h) JM_LAMBDA { acc_[run][i][h] *= factor[i]; });
        }
      }
      float weights[kKeys][kQueries];
      for (int i = 0; i < vectors; ++i)
        store_vector(weights[4 * i], softmax.weigh(scores[i], scale));
      state_.softmax = softmax;

      // A few keys at a time, so that V is read nearly in order and the hardware fetches ahead.
      constexpr int kKeysAtOnce = 8;
#pragma nounroll
      for (int first = 0; first < keys; first += kKeysAtOnce) {
        add_values(static_cast<const T*>(args_.v) + start + first * args_.head_size,
                   weights + first, sycl::min(kKeysAtOnce, keys - first));
      }
    }

    JM_INLINE void finish(const Task& task, int row, int count) const {
      const Floats totals = state_.softmax.total;
      const auto total = totals.lo.lo + totals.lo.hi + totals.hi.lo + totals.hi.hi;
      for (int i = 0; i < count; ++i) {
        const Index place = args_.place_of(task, row + i);
        const float share = Args::share_of(total[i]);
        args_.weights[place] = {state_.softmax.reference[i], total[i]};
        for (int d = 0; d < args_.head_size; ++d) {
          const auto* run = reinterpret_cast<const float*>(acc_[d / kRun][i]);
          args_.results[place * args_.head_size + d] = run[Run::place_of(d % kRun)] * share;
        }
      }
    }

   private:
    template <class Visit>
    JM_INLINE static void for_halves(Visit visit) {
      unrolled<2 * kQueries>([&](int index) JM_LAMBDA { visit(index / 2, index % 2); });
    }

    // Of the queries and four keys. Keys beyond `keys` repeat the last.
    JM_INLINE Floats products(const T* k, int keys) const {
      Floats sums[4 * kQueries] = {};
#pragma nounroll
      for (int run = 0; run < runs_; ++run) {
        unrolled<4>([&](int key) JM_LAMBDA {
          const Run own(k + sycl::min(key, keys - 1) * args_.head_size + run * kRun);
          for_halves([&](int i, int h)
                         JM_LAMBDA { sums[key * kQueries + i] += own.half[h] * q_[run][i][h]; });
        });
      }
      return sums_of(sums);
    }

    JM_INLINE void add_values(const T* v, const float (*weights)[kQueries], int keys) const {
#pragma nounroll
      for (int run = 0; run < runs_; ++run) {
        Floats acc[kQueries][2];
        for_halves([&](int i, int h) JM_LAMBDA { acc[i][h] = acc_[run][i][h]; });
        for (int key = 0; key < keys; ++key) {
          const Run own(v + key * args_.head_size + run * kRun);
          for_halves([&](int i, int h) JM_LAMBDA { acc[i][h] += own.half[h] * weights[key][i]; });
        }
        for_halves([&](int i, int h) JM_LAMBDA { acc_[run][i][h] = acc[i][h]; });
      }
    }

    const Args& args_;
    const int runs_;
    State& state_;
    Floats (*const q_)[kQueries][2], (*const acc_)[kQueries][2];  // for each run
  };
};

}  // namespace jm::attention
