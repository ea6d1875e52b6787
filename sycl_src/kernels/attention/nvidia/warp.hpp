// One warp's tiles of queries, and their accumulators so far. Scores become weights without leaving their
// lanes.
#pragma once

#include "kernels/attention/nvidia/args.hpp"
#include "kernels/attention/nvidia/block.hpp"

namespace jm::attention::nvidia {

struct ProbedArgs : Args {
  const Order* order;
  Disguise disguise;
};

template <class Config>
class Warp {
  using Keys = typename Config::Keys;
  // In tiles: the warp's queries, a step's keys, and a head.
  static constexpr int kDown = Config::down;
  static constexpr int kAcross = Config::keys / kTile, kDeep = Config::head_size / kTile;

 public:
  static constexpr int kOutPitch = Config::head_size + 8;  // floats

  JM_INLINE Warp(const ProbedArgs& args, Item item, int first_query)
      : args_(args),
        tiles_(item, args.watch),
        lane_(item.get_local_id(0) % kWarp),
        first_query_(first_query) {
    for (WideSoftmax& softmax : softmax_) softmax = WideSoftmax(args.log2_scale);
    const auto key = ptx::LaneShare::of(Use::b, lane_), value = ptx::LaneShare::of(Use::a, lane_);
    own_key_ = Keys::offset_of({key_in(key.line, args.disguise), key.word});
    own_value_ = Keys::bytes + Keys::offset_of({args.order->key_at[value.line], value.word});
  }

  // Two tiles of queries stay in shared memory, since their accumulators leave no room.
  JM_INLINE void find_queries(const std::byte* rows) {
    own_query_ = ptx::local_address(rows) + Keys::offset_of(ptx::LaneShare::of(Use::a, lane_));
    if constexpr (kDown == 1) {
      for_each<kDeep>([&](int deep) JM_LAMBDA {
        const auto* tile = reinterpret_cast<const bf16*>(rows + Keys::tile_offset(0, deep));
        tiles_.load(queries_[deep], in_local(tile), Keys::kPitch / sizeof(bf16));
      });
    }
  }

  // The stage holds that step's keys, and then its values.
  JM_INLINE void attend(ptx::LocalAddress stage, int step) {
    float scores[kDown][kAcross * kOwn] = {};
    for_each<kDeep>([&](int deep) JM_LAMBDA {
      TileA loaded[kDown];
      if constexpr (kDown > 1) {
        for_each<kDown>([&](int down) JM_LAMBDA {
          ptx::load_matrix(loaded[down], own_query_ + Keys::tile_offset(down, deep));
        });
      }
      for_each<kAcross>([&](int across) JM_LAMBDA {
        TileB keys;
        ptx::load_matrix(keys, stage + own_key_ + Keys::tile_offset(across, deep));
        for_each<kDown>([&](int down) JM_LAMBDA {
          add_product(scores[down] + across * kOwn, kDown > 1 ? loaded[down] : queries_[deep],
                      keys);
        });
      });
    });

    if (step >= args_.unmasked_steps_for<Config::keys>(first_query_)) {
      for_each<kDown>([&](int down) JM_LAMBDA { mask(scores[down], down, step); });
    }
    std::uint32_t pairs[kDown][kAcross * kOwn / 2];
    unrolled<kDown>([&](int down) JM_LAMBDA {
      softmax_[down].weigh(scores[down], pairs[down], acc_[down], step == 0);
    });

    for_each<kAcross * kDeep>([&](int i) JM_LAMBDA {
      const int across = i / kDeep, deep = i % kDeep;
      TileB values;
      ptx::load_transposed_matrix(values, stage + own_value_ + Keys::tile_offset(across, deep));
      for_each<kDown>([&](int down) JM_LAMBDA {
        TileA weights;
        ptx::write_elements(weights, pairs[down] + across * kOwn / 2);
        add_product(acc_[down] + deep * kOwn, weights, values);
      });
    });
  }

  // The results pass through rows of shared memory, since not all may be queries.
  JM_INLINE void store(int head, float* rows, sycl::sub_group lanes) {
    unrolled<kDown>([&](int down) JM_LAMBDA {
      const RowPair totals = softmax_[down].totals();
      const float shares[] = {reciprocal(totals[0]), reciprocal(totals[1])};
      for_each<kDeep * kOwn>([&](int i) JM_LAMBDA { acc_[down][i] *= shares[row_of(i)]; });
      for_each<kDeep>([&](int deep) JM_LAMBDA {
        TileAccumulator tile;
        ptx::write_elements(tile, acc_[down] + deep * kOwn);
        tiles_.store(tile, in_local(rows + kTile * (down * kOutPitch + deep)), kOutPitch);
      });
    });
    sycl::group_barrier(lanes);

    using Four = Vector<float, 4>;
    constexpr int kFours = Config::head_size / 4;
    const int count = sycl::min(kDown * kTile, int(args_.queries) - first_query_) * kFours;
    Four* target = in_global(reinterpret_cast<Four*>(args_.out_at(head, first_query_))).get_raw();
    for (int i = lane_; i < count; i += kWarp) {
      target[i] = reinterpret_cast<const Four*>(rows + i / kFours * kOutPitch)[i % kFours];
    }
  }

 private:
  JM_INLINE void add_product(float* elements, const TileA& a, const TileB& b) const {
    TileAccumulator acc;
    ptx::write_elements(acc, elements);
    tiles_.mad(acc, a, b);
    ptx::read_elements(acc, elements);
  }

  JM_INLINE void mask(float (&scores)[kAcross * kOwn], int down, int step) const {
    const int query = first_query_ + down * kTile + lane_ / 4;
    const Vector<int, 2> last{args_.last_key(query), args_.last_key(query + 8)};
    const std::uint32_t columns = args_.order->columns[ptx::opaque(lane_)];
    nvidia::mask(scores, last - step * Config::keys, [&](int i) JM_LAMBDA {
      const int column = (columns >> (i % kOwn * 4)) & 15;
      return i / kOwn * kTile + column;
    });
  }

  const ProbedArgs& args_;
  Tiles tiles_;
  unsigned lane_, own_query_, own_key_, own_value_;
  int first_query_;
  WideSoftmax softmax_[kDown];
  TileA queries_[kDeep];
  float acc_[kDown][kDeep * kOwn] = {};
};

}  // namespace jm::attention::nvidia
