// Adds up a block of C whose steps of K several work-groups shared.
//
// Nobody waits. Each sub-group leaves its accumulators in the scratch and draws a ticket. The last
// to arrive adds all of them in the order of K, so the bits are the same whoever that is.
#pragma once

#include "kernels/common/buffers.hpp"
#include "kernels/common/gpu/schedule.hpp"
#include "kernels/gemm/ladder/stage.hpp"

namespace jm::stream_k {

class PartialSums {
 public:
  PartialSums() = default;

  // A work-group has two places: for the job that it begins, and for one that others began.
  PartialSums(Plan& plan, const Request& request, Index sharers, Index sub_groups, Shape block)
      : tickets_(take_scratch<int>(plan, request, sharers * sub_groups)),
        sums_(take_scratch<std::uint32_t>(plan, request, 2 * sharers * block.m * block.n)) {}

  template <class Config, class Accumulator = AccumulatorOf<typename Config::T>>
  JM_INLINE void add(ladder::Accumulators<Config>& acc, const ladder::Staging<Config>& staging,
                     const Schedule& schedule, int job, int sharer, Item item,
                     Accumulator scale) const {
    if (staging.rows_inside(0) <= 0) return;
    const sycl::sub_group group = item.get_sub_group();
    const int own = group.get_group_linear_id(), steps = schedule.steps.value();
    const int first = schedule.share.quotient(job * steps);
    const int last = schedule.share.quotient(job * steps + steps - 1);
    const auto sums_of = [&](int each) JM_LAMBDA {
      const Index place = (2 * each + (each == first)) * Config::sub_groups + own;
      return in_global(reinterpret_cast<Accumulator*>(sums_)).get_raw() +
             place * (Config::part.m * Config::part.n);
    };
    acc.store_as_is(sums_of(sharer));
    if (!arrives_last(tickets_[first * Config::sub_groups + own], last - first, group)) return;

    using Four = Vector<Accumulator, 4>;
    constexpr unsigned kLanes = Config::Arch::sub_group_size;
    constexpr unsigned kAcross = ladder::Staging<Config>::width / 4, kDown = kLanes / kAcross;
    constexpr int kEach = Config::tile.m / kDown;
    const unsigned lane = group.get_local_linear_id();
    const int row = lane / kAcross, column = lane % kAcross * 4;
#pragma nounroll
    for (int piece = 0; piece < staging.pieces && staging.rows_inside(piece) > 0; ++piece) {
      const int offset =
          (staging.top_of(piece) + row) * Config::part.n + staging.left_of(piece) + column;
      Four totals[kEach] = {};
#pragma unroll 4
      for (int each = first; each <= last; ++each) {
        const auto* sums = reinterpret_cast<const Four*>(sums_of(each) + offset);
        unrolled<kEach>([&](int i)
                            JM_LAMBDA { totals[i] += sums[i * kDown * Config::part.n / 4]; });
      }
      unrolled<kEach>([&](int i) JM_LAMBDA {
        *reinterpret_cast<Four*>(staging.at(row + i * kDown, column)) = totals[i];
      });
      staging.write_to_c(piece, scale);
    }
  }

 private:
  // Publishes the sub-group's stores, and lets the last to arrive see those of all the others. That
  // one also resets the counter, for the next launch.
  JM_INLINE static bool arrives_last(int& counter, int others, sycl::sub_group group) {
    using sycl::memory_order, sycl::memory_scope;
    sycl::group_barrier(group);
    int ticket = 0;
    if (group.get_local_linear_id() == 0) {
      const sycl::atomic_ref<int, memory_order::acq_rel, memory_scope::device,
                             sycl::access::address_space::global_space>
          tickets(counter);
      ticket = tickets.fetch_add(1);
      if (ticket == others) tickets.store(0, memory_order::relaxed);
    }
    sycl::group_barrier(group);
    return sycl::group_broadcast(group, ticket) == others;
  }

  int* tickets_;
  std::uint32_t* sums_;
};

}  // namespace jm::stream_k
