// Sums the parts of a block whose K several work-groups shared.
//
// Nobody waits. Each warp leaves its accumulators in the scratch and draws a ticket, and the last to arrive
// adds the parts in the order of K, so the bits are the same whoever that is. One multiprocessor
// would be slow to read many parts: teams of neighbours sum theirs first, and then teams of teams.
#pragma once

#include "kernels/common/gpu/schedule.hpp"
#include "kernels/gemm/hopper/config.hpp"

namespace jm::hopper {

struct Parts {
  static constexpr int kTeam = 6, kMostRounds = 4;  // enough for 1296 work-groups

  // Each work-group has two places, because only its first and last work can be part of a block.
  unsigned* tickets;  // for each place, warp and round
  std::byte* acc;     // a block for each place

  static constexpr Index ticket_bytes(Index groups, Index warps) {
    return round_up(2 * groups * warps * kMostRounds * sizeof(unsigned), 256);
  }
  static constexpr Index accumulator_bytes(Index groups, Shape block) {
    return 2 * groups * block.m * block.n * 4;
  }

  // True if the block's whole accumulators are now in this warp's registers.
  template <class Config>
  JM_INLINE bool combine(Accumulators<Config::block.n>& own, const Schedule& schedule, Work work,
                         int group, int warp) const {
    using Four = Vector<AccumulatorOf<typename Config::T>, 4>;
    using Bits = Vector<std::uint32_t, 4>;
    constexpr int kFours = Config::block.n / 8;
    const int begin = work.job * schedule.steps.value();
    const int first = schedule.share.quotient(begin);
    const auto place_of = [&](int part) JM_LAMBDA {
      return (2 * (first + part) + (part == 0)) * Config::consumer_warps + warp;
    };
    const auto stored_at = [&](int part) JM_LAMBDA {
      return in_global(reinterpret_cast<Four*>(acc)).get_raw() + place_of(part) * kFours * kWarp +
             lane();
    };

    // A team's sum takes its first member's place, so the parts left are ever further apart.
    int parts = schedule.share.quotient(begin + schedule.steps.value() - 1) - first + 1;
    for (int round = 0, index = group - first, apart = 1; parts > 1; ++round) {
      const int leader = index / kTeam * kTeam, members = sycl::min(kTeam, parts - leader);
      unrolled<kFours>([&](int i) JM_LAMBDA {
        const Bits bits{own[4 * i], own[4 * i + 1], own[4 * i + 2], own[4 * i + 3]};
        stored_at(index * apart)[i * kWarp] = __builtin_bit_cast(Four, bits);
      });
      if (!arrives_last(tickets + place_of(leader * apart) * kMostRounds + round, members))
        return false;

      Four total[kFours] = {};
      unrolled<kTeam>([&](int member) JM_LAMBDA {
        const Four* part = stored_at((leader + member) * apart);
        unrolled<kFours>(
            [&](int i) JM_LAMBDA { total[i] += member < members ? part[i * kWarp] : Four(0); });
      });
      unrolled<4 * kFours>(
          [&](int i) JM_LAMBDA { own[i] = __builtin_bit_cast(Bits, total[i / 4])[i % 4]; });
      index /= kTeam;
      parts = (parts + kTeam - 1) / kTeam;
      apart *= kTeam;
    }
    return true;
  }

 private:
  // Publishes the warp's stores. The last of the team then sees those of all.
  JM_INLINE static bool arrives_last(unsigned* counter, int members) {
    sync_warp();
    const int ticket = lane() == 0 ? draw_ticket(counter, members - 1) : 0;
    sync_warp();
    return uniform(ticket) == members - 1;
  }
};

}  // namespace jm::hopper
