// A warp's sixteen rows of a strip of queries: their way in, their two products, and their way out.
#pragma once

#include "kernels/attention/hopper/config.hpp"
#include "kernels/attention/hopper/products.hpp"
#include "kernels/attention/nvidia/softmax.hpp"

namespace jm::attention::hopper {

template <class Config>
class Strip {
  using T = typename Config::T;

 public:
  // A lane's share.
  using Weights = std::uint32_t[Config::keys * sizeof(T) / 8];
  using Accumulators = float[Config::head_size / 2];

  JM_INLINE Strip(const Args& args, int head, int index, int warp, LocalAddress queries)
      : args_(args),
        head_(head),
        top_(warp * kWarpRows),
        first_query_(index * kStrip + top_),
        queries_(queries) {}

  JM_INLINE int unmasked_steps() const {
    return args_.unmasked_steps_for<Config::keys>(first_query_);
  }

  // Rows beyond the last query repeat it. The warp-group then meets at that numbered barrier.
  JM_INLINE void load_queries(int barrier) const {
    constexpr unsigned kWords = Config::head_bytes / 16, kRowsAtOnce = kWarp / kWords;
    const unsigned own = lane(), word = own % kWords;
    for_each<kWarpRows / kRowsAtOnce>([&](int i) JM_LAMBDA {
      const int row = i * kRowsAtOnce + own / kWords;
      const T* query = args_.q_at<T>(head_, sycl::min(first_query_ + row, int(args_.queries) - 1));
      const unsigned offset =
          word / 8 * Config::query_panel_bytes + (top_ + row) * kRowBytes + (word ^ row) % 8 * 16;
      ptx::copy_async(queries_ + offset, query + word * 16 / sizeof(T), true);
    });
    ptx::commit_copies();
    ptx::wait_for_copies(0);
    JM_PTX("fence.proxy.async.shared::cta; bar.sync %0, %1;" ::"r"(barrier),
           "n"(kWarpGroup) : "memory");
  }

  template <int count>
  JM_INLINE void start_scores(float (&scores)[count], Rows keys) const {
    start_group<Config::head_bytes / kInstructionBytes>([&](int i) JM_LAMBDA {
      const int panel = i / 4, along = i % 4 * kInstructionBytes;
      const Rows a = Rows::at(queries_).after(panel * Config::query_panel_bytes + along);
      const Rows b = keys.after(panel * Config::key_panel_bytes + along);
      start_scoring<T>(scores, a.descriptor(), b.descriptor(), i > 0);
    });
  }

  template <int count>
  JM_INLINE void mask(float (&scores)[count], int first_key) const {
    const int own = lane(), query = first_query_ + own / 4;
    const Vector<int, 2> last{args_.last_key(query), args_.last_key(query + 8)};
    nvidia::mask(scores, last - (first_key + own % 4 * 2),
                 [](int i) JM_LAMBDA { return i / 4 * 8 + i % 2; });
  }

  // In bf16 this adds to the accumulators. In FP8 it sets them, with the totals of the weights at the end.
  template <int count>
  JM_INLINE void start_values(float (&acc)[count], const Weights& weights, Rows values) const {
    // For a B that wgmma transposes, bits 16 and up say how far apart its panels are. They held 1.
    if constexpr (!Config::is_fp8) values.low += (Config::key_panel_bytes / 16 - 1) << 16;
    start_group<Config::keys * sizeof(T) / kInstructionBytes>([&](int i) JM_LAMBDA {
      const int offset = Config::is_fp8
                             ? i / 4 * Config::transposed_panel_bytes + i % 4 * kInstructionBytes
                             : i * 16 * kRowBytes;
      start_weighing<T>(acc, weights + 4 * i, values.after(offset).descriptor(),
                        !Config::is_fp8 || i > 0);
    });
  }

  JM_INLINE void store(const Accumulators& acc, nvidia::RowPair totals) const {
    using Pair = Vector<float, 2>;
    const unsigned own = lane();
    for_each<2>([&](int row) JM_LAMBDA {
      const int query = first_query_ + 8 * row + own / 4;
      if (query >= args_.queries) return;
      const float share = nvidia::reciprocal(totals[row]);
      Pair* pairs = in_global(reinterpret_cast<Pair*>(args_.out_at(head_, query))).get_raw();
      for_each<Config::head_size / 8>([&](int run) JM_LAMBDA {
        const int first = 4 * run + 2 * row;
        (pairs + own % 4)[4 * run] = Pair{acc[first], acc[first + 1]} * share;
      });
    });
  }

 private:
  const Args& args_;
  int head_, top_, first_query_;
  LocalAddress queries_;
};

}  // namespace jm::attention::hopper
