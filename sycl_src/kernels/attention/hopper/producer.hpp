// The one work-item that has TMA fill the ring with keys and values.
#pragma once

#include "kernels/attention/hopper/config.hpp"
#include "ptx/ring.hpp"

namespace jm::attention::hopper {

template <class Config>
class Producer {
 public:
  JM_INLINE Producer(const Args& args, std::byte* local) : args_(args), ring_(local) {}

  JM_INLINE void run(int group) {
    args_.for_jobs_of(group, [&](nvidia::Job job) JM_LAMBDA {
      const int steps = args_.steps_for<Config::keys>((job.first_strip + job.strips) * kStrip);
      const int head = args_.sharing.quotient(job.head);
      prefetch_queries(job);
#pragma nounroll
      for (int step = 0; step <= steps; ++step, ring_.advance()) {
        ring_.wait_until_freed();
        ring_.filled().arrive_expecting((step < steps ? Config::a_bytes : 0) +
                                        (step > 0 ? Config::b_bytes : 0));
        if (step < steps) copy_panels(ring_.a(), args_.key_map, head, step);
        if (Config::is_fp8 && step == 1) StartsEarly::wait_for_launch_ahead();
        if (step > 0) copy_values(head, step - 1);
      }
    });
  }

 private:
  // The producer is some steps ahead, so the queries reach L2 before the consumers ask for them.
  JM_INLINE void prefetch_queries(nvidia::Job job) const {
    const int first = job.first_strip * kStrip;
    const int count = sycl::min(job.strips * kStrip, int(args_.queries) - first);
    const void* queries = args_.q_at<typename Config::T>(job.head, first);
    JM_PTX("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(queries),
           "r"(count * Config::head_bytes));
  }

  JM_INLINE void copy_panels(LocalAddress target, const void* map, int head, int step) const {
    for_each<Config::panels>([&](int panel) JM_LAMBDA {
      tma_load_box(target + panel * Config::key_panel_bytes, map, panel * Config::panel_columns,
                   step * Config::keys, head, ring_.filled());
    });
  }

  JM_INLINE void copy_values(int head, int step) const {
    if constexpr (Config::is_fp8) {
      const Index block = Index{head} * (unsigned(args_.keys - 1) / Config::keys + 1) + step;
      tma_load_bytes(ring_.b(), args_.transposed_values + block * Config::b_bytes, Config::b_bytes,
                     ring_.filled());
    } else {
      copy_panels(ring_.b(), args_.value_map, head, step);
    }
  }

  const Args& args_;
  Ring<Config> ring_;
};

}  // namespace jm::attention::hopper
