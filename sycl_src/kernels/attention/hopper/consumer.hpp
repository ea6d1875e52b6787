// A warp of one of the warp-groups that each take a strip of a job's queries through its keys.
//
// Left alone, the consumers fall into step, and all want first the tensor cores and then the
// exponentials. So they take turns at whichever is scarcer: in bf16 the products, and in FP8 the
// exponentials. One that has no strip, or fewer steps, still passes its turns on and frees stages.
#pragma once

#include "kernels/attention/hopper/strip.hpp"
#include "ptx/ring.hpp"

namespace jm::attention::hopper {

template <class Config>
class Consumer {
  using Strip = hopper::Strip<Config>;
  static constexpr int kKeys = Config::keys;
  // Each consumer has one numbered barrier of each kind.
  static constexpr int kQueriesLanded = 1, kTurn = kQueriesLanded + Config::consumers;

 public:
  JM_INLINE Consumer(const Args& args, unsigned warp, std::byte* local)
      : args_(args),
        index_(warp / 4),
        warp_(warp % 4),
        queries_(ptx::local_address(local) + Config::queries_offset + index_ * Config::strip_bytes),
        ring_(local) {}

  JM_INLINE void run(int group) {
    if (index_ == Config::consumers - 1) pass_turn();
    args_.for_jobs_of(group, [&](nvidia::Job job) JM_LAMBDA {
      int steps_left = args_.steps_for<kKeys>((job.first_strip + job.strips) * kStrip);
      if (index_ < job.strips) {
        const int own = job.first_strip + index_;
        const int steps = args_.steps_for<kKeys>((own + 1) * kStrip);
        steps_left -= steps;
        const Strip strip(args_, job.head, own, warp_, queries_);
        strip.load_queries(kQueriesLanded + index_);
        ring_.wait_until_filled();
        if constexpr (Config::is_fp8) {
          attend_in_fp8(strip, steps);
        } else {
          attend_in_bf16(strip, steps);
        }
      } else {
        skip_stage(/*has_turn=*/!Config::is_fp8);
      }
#pragma nounroll
      for (; steps_left > 0; --steps_left) skip_stage(/*has_turn=*/true);
    });
  }

 private:
  JM_INLINE void attend_in_bf16(const Strip& strip, int steps) {
    const int unmasked_steps = strip.unmasked_steps();
    nvidia::WideSoftmax softmax(args_.log2_scale);
    typename Strip::Accumulators acc = {};
    take_turn();
    int step = 0;
#pragma nounroll
    do {
      float scores[kKeys / 2];
      strip.start_scores(scores, keys_from(0));
      pass_turn();
      finish_products(scores, acc);
      free_stage();

      if (step >= unmasked_steps) strip.mask(scores, step * kKeys);
      typename Strip::Weights weights;
      softmax.weigh(scores, weights, acc, step == 0);
      pin(weights, acc);

      ring_.wait_until_filled();
      take_turn();
      strip.start_values(acc, weights, values());
    } while (++step < steps);
    pass_turn();
    finish_products(acc);
    free_stage();
    strip.store(acc, softmax.totals());
  }

  // FP8's accumulators keep only 14 bits, so each step has a product of its own, which is added in fp32.
  // The scores come in halves, since until then there are registers for only one. After the last
  // step they are of stale keys, and unused.
  JM_INLINE void attend_in_fp8(const Strip& strip, int steps) {
    const int unmasked_steps = strip.unmasked_steps();
    nvidia::NarrowSoftmax<Config::is_short_of_exponentials> softmax(args_.log2_scale);
    typename Strip::Accumulators acc = {};
    float early[kKeys / 4], late[kKeys / 4];
    strip.start_scores(early, keys_from(0));
    strip.start_scores(late, keys_from(kKeys / 2));
    finish_products(early, late);
    free_stage();
    nvidia::RowPair highest = nvidia::highest_of(early);
    int step = 0;
#pragma nounroll
    do {
      if (step >= unmasked_steps) {
        strip.mask(early, step * kKeys);
        strip.mask(late, step * kKeys + kKeys / 2);
        highest = nvidia::highest_of(early);
      }
      softmax.rise_to(highest, nvidia::highest_of(late));
      take_turn();
      typename Strip::Weights weights;
      softmax.weigh(early, weights);
      softmax.weigh(late, weights + std::size(weights) / 2);
      pin(weights);
      ring_.wait_until_filled();
      pass_turn();

      float product[Config::head_size / 2 + 4];
      strip.start_values(product, weights, values());
      strip.start_scores(early, keys_from(0));
      finish_products</*unfinished=*/1>(product);
      strip.start_scores(late, keys_from(kKeys / 2));
      softmax.add(acc, product);
      finish_products</*unfinished=*/1>(early);
      highest = nvidia::highest_of(early);
      highest = {opaque(highest[0]), opaque(highest[1])};  // found while `late` is multiplied
      finish_products(late);
      free_stage();
    } while (++step < steps);
    strip.store(acc, softmax.totals());
  }

  JM_INLINE Rows keys_from(int key) const { return ring_.rows(key * kRowBytes); }
  JM_INLINE Rows values() const { return ring_.rows(Config::a_bytes); }

  JM_INLINE void take_turn() const { wait_at(kTurn + index_); }
  JM_INLINE void pass_turn() const {
    pass(kTurn + (index_ == Config::consumers - 1 ? 0 : index_ + 1));
  }

  JM_INLINE void free_stage() {
    ring_.advance();
    ring_.free_previous(1);
  }

  JM_INLINE void skip_stage(bool has_turn) {
    ring_.wait_until_filled();
    if (has_turn) {
      take_turn();
      pass_turn();
    }
    free_stage();
  }

  const Args& args_;
  int index_, warp_;
  LocalAddress queries_;
  Ring<Config> ring_;
};

}  // namespace jm::attention::hopper
