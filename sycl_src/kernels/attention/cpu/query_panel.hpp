// A panel of queries on a CPU: all that is kept for them in local memory while the keys pass by.
//
// Its Q and its accumulators are transposed, with a query in each column. See softmax.hpp.
#pragma once

#include "kernels/attention/mask.hpp"
#include "kernels/attention/softmax.hpp"
#include "kernels/common/cpu/micro.hpp"
#include "kernels/common/cpu/pack_a.hpp"

namespace jm::attention {

// Zipping the upper half of the rows with the lower, four times over, transposes them.
template <class V>
JM_INLINE void transpose(V (&rows)[kLanes]) {
#pragma nounroll
  for (int round = 0; round < 4; ++round) {
    V zipped[kLanes];
    unrolled<kLanes / 2>([&](int i) JM_LAMBDA {
      const V a = rows[i], b = rows[i + kLanes / 2];
      zipped[2 * i] =
          __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
      zipped[2 * i + 1] = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13,
                                                  29, 14, 30, 15, 31);
    });
    unrolled<kLanes>([&](int i) JM_LAMBDA { rows[i] = zipped[i]; });
  }
}

template <class Micro>
class QueryPanel {
  using Floats = Vector<float>;
  using Words = Vector<std::uint32_t>;
  using Packed = typename Micro::PackedB;
  using Softmax = RunningSoftmax<Floats, PolynomialExp2<std::is_same_v<Packed, bf16>>>;
  static constexpr Shape step = Micro::step;
  static constexpr int kVectors = step.n / kLanes;

  // What sixteen queries keep besides their Q and their accumulators.
  struct Lanes {
    Softmax softmax;
    Vector<int> first_key, end_key;
    Keys seen_by_all;
  };

  // What pack_strip needs to know to fetch one step of sixteen queries.
  struct SixteenRows {
    using Element = typename Micro::Element;
    using PackedA = Packed;
    static constexpr Shape step{kLanes, 0, Micro::step.k};
  };

 public:
  JM_INLINE static Index bytes(Index head_size) {
    return kVectors * sizeof(Lanes) + q_bytes(head_size) + accumulator_rows(head_size) * step.n * 4;
  }

  JM_INLINE QueryPanel(const MaskedArgs& args, std::byte* local, Index first_query)
      : q(reinterpret_cast<Packed*>(local)),
        acc(reinterpret_cast<float*>(local + q_bytes(args.head_size))),
        args_(args),
        lanes_(reinterpret_cast<Lanes*>(acc + accumulator_rows(args.head_size) * step.n)),
        first_query_(first_query) {}

  JM_INLINE Keys keys_seen() const {
    return args_.mask.seen_by_any(first_query_, query_at(step.n - 1));
  }

  JM_INLINE void start(Index matrix) const {
    const GemmArgs source{.a = args_.q_operand(), .m = args_.queries, .k = args_.head_size};
#pragma nounroll
    for (int v = 0; v < kVectors; ++v) {
      const Index top = query_at(v * kLanes);
      Lanes& lanes = lanes_[v];
      lanes.softmax = {};
      lanes.seen_by_all = args_.mask.seen_by_all(top, query_at((v + 1) * kLanes - 1));
#pragma nounroll
      for (int lane = 0; lane < kLanes; ++lane) {
        const Keys seen = args_.mask.seen_by(query_at(v * kLanes + lane));
        store_vector(reinterpret_cast<int*>(&lanes.first_key) + lane, seen.first);
        store_vector(reinterpret_cast<int*>(&lanes.end_key) + lane, seen.end);
      }
      for (Index d = 0; d < args_.head_size; d += step.k) {
        Words rows[kLanes] = {};
        cpu::pack_strip<SixteenRows>(source, matrix, top, d, 1, reinterpret_cast<Packed*>(rows));
        transpose(rows);
        auto* piece = reinterpret_cast<Words*>(q + d * step.n);
        unrolled<kLanes>([&](int i) JM_LAMBDA { store_vector(piece + i * kVectors + v, rows[i]); });
      }
    }
    for (Index i = 0; i < accumulator_rows(args_.head_size) * step.n; i += kLanes) {
      store_vector(acc + i, Floats(0));
    }
  }

  // Turns the scores of `count` keys into their weights, as the micro-kernel's B.
  JM_INLINE void weigh(float* scores, Index first_key, int count, Packed* weights) const {
    const float scale = args_.log2_scale;
#pragma nounroll
    for (int v = 0; v < kVectors; ++v) {
      float* own = scores + v * kLanes;
      const auto score = [own](int key)
                             JM_LAMBDA { return load_vector<Floats>(own + key * step.n); };
      mask(own, lanes_[v], first_key, first_key + count);

      Floats tops[4] = {kMasked, kMasked, kMasked, kMasked};
      for (int key = 0; key < count; key += 4) {
        unrolled<4>([&](int i) JM_LAMBDA { tops[i] = larger(tops[i], score(key + i)); });
      }
      const Floats top = larger(larger(tops[0], tops[1]), larger(tops[2], tops[3]));
      Softmax softmax = lanes_[v].softmax;
      if (is_any(softmax.is_outgrown_by(top, scale))) rescale(v, softmax.raise_to(top, scale));

#pragma unroll 2
      for (int key = 0; key < count; key += 2) {
        const Floats even = softmax.weigh(score(key), scale);
        const Floats odd = softmax.weigh(score(key + 1), scale);
        if constexpr (Micro::b_group == 2) {
          store_vector(weights + key * step.n + 2 * v * kLanes, bf16_pair(even, odd));
        } else {
          store_vector(weights + key * step.n + v * kLanes, even);
          store_vector(weights + (key + 1) * step.n + v * kLanes, odd);
        }
      }
      lanes_[v].softmax = softmax;
    }
  }

  JM_INLINE void finish(Index matrix) const {
    const Index head_size = args_.head_size;
#pragma nounroll
    for (int v = 0; v < kVectors; ++v) {
      const Index top = first_query_ + v * kLanes;
      const Floats share = 1.f / lanes_[v].softmax.total;
      for (Index d = 0; d < head_size; d += kLanes) {
        Floats rows[kLanes];
        unrolled<kLanes>([&](int i) JM_LAMBDA {
          rows[i] = load_vector<Floats>(acc + (d + i) * step.n + v * kLanes) * share;
        });
        transpose(rows);
        for (Index i = 0; i < sycl::min<Index>(kLanes, args_.queries - top); ++i) {
          float* out = args_.out_at(matrix, top + i) + d;
          if (d + kLanes <= head_size) {
            store_vector(out, rows[i]);
          } else {
            for (Index j = 0; j < head_size - d; ++j) out[j] = rows[i][j];
          }
        }
      }
    }
  }

  Packed* const q;
  float* const acc;

 private:
  JM_INLINE static Index q_bytes(Index head_size) {
    return round_up(head_size, step.k) * step.n * sizeof(Packed);
  }
  JM_INLINE static Index accumulator_rows(Index head_size) {
    return round_up(round_up(head_size, step.m), kLanes);
  }

  // Lanes beyond the last query repeat it.
  JM_INLINE Index query_at(int lane) const {
    return sycl::min(first_query_ + lane, args_.queries - 1);
  }

  JM_INLINE static void mask(float* scores, const Lanes& lanes, Index first_key, Index end_key) {
    const auto hide = [&](Index from, Index to) JM_LAMBDA {
      for (Index key = sycl::max(from, first_key); key < sycl::min(to, end_key); ++key) {
        float* row = scores + (key - first_key) * step.n;
        const auto is_seen = (lanes.first_key <= int(key)) & (lanes.end_key > int(key));
        store_vector(row, is_seen ? load_vector<Floats>(row) : Floats(kMasked));
      }
    };
    hide(first_key, lanes.seen_by_all.first);
    hide(lanes.seen_by_all.end, end_key);
  }

  JM_INLINE void rescale(int v, Floats factor) const {
    for (Index d = 0; d < args_.head_size; ++d) {
      float* row = acc + d * step.n + v * kLanes;
      store_vector(row, load_vector<Floats>(row) * factor);
    }
  }

  const MaskedArgs& args_;
  Lanes* const lanes_;
  const Index first_query_;
};

}  // namespace jm::attention
