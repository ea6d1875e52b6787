// Chooses BlockedGemm's block, and how it treats A, from an estimate of one thread's cycles.
//
// The constants are round figures, fitted on Sapphire Rapids with two threads to a core. The time
// changes slowly around the best block, so they need only be roughly right.
#pragma once

#include <cmath>

#include "kernels/common/cpu/partition.hpp"

namespace jm::cpu {

// A knob with this value is left to the cost model.
constexpr Index kOpen = -1;

struct Schedule {
  Shape block;
  Index splits;   // of K
  bool in_place;  // A is not packed
  double cycles;
  bool stays_in_l2;  // all that a thread reads and writes, from one launch to the next
  bool b_stays_in_l2;
};

template <class Micro>
class CostModel {
  static constexpr Shape step = Micro::step;
  // Two threads may share the 2 MB of a core's L2. While B streams through it, even less of A is
  // safe there, and A misses ever more often as it grows beyond that.
  static constexpr double kL2Bytes = 900e3, kSafeBytes = 400e3, kBytesUntilAllMiss = 2e6;
  static constexpr double kL1Bytes = 48e3;
  static constexpr double kCyclesPerByteFromBeyondL2 = 0.1, kCyclesPerBytePacked = 0.12;
  // The vector unit stands still while a panel of B arrives, so B's bytes count for more there.
  static constexpr double kWeightOfB = Micro::is_matrix_unit ? 1 : 3;
  static constexpr double kCyclesPerPiece = 800;  // to start and to store the accumulators
  static constexpr double kCyclesPerTask = 600, kCyclesPerLaunch = 60e3;
  // Threads never run alike, so the last of them ends about this many tasks late.
  static constexpr double kTailTasks = 0.75;
  // What a step of tiles costs more with A in place, and less with its strip of A in L1.
  static constexpr double kInPlace = 0.06, kInL1 = Micro::is_matrix_unit ? 0.1 : 0;
  // Parts of rows that lie a multiple of this apart fall into few of L2's sets.
  static constexpr Index kAliasingBytes = 4096;
  static constexpr double kEnoughTasks = 4;  // for each thread
  // Up to this many steps, a matrix unit loses more by cutting K than by A's misses.
  static constexpr Index kMostUncutSteps = Micro::is_matrix_unit ? 128 : 0;

 public:
  explicit CostModel(const Request& request) : request_(request), problem_(request.problem) {}

  bool can_read_in_place() const {
    return Micro::is_matrix_unit && !problem_.a_transposed && problem_.k % step.k == 0 &&
           request_.knob("pack_ahead") != 1;
  }

  // A large problem with a long K would wait for main memory. So A is packed once, and the threads
  // work together on a patch of large blocks, whose operands they share in the last-level cache.
  Blocking order() const {
    constexpr Shape block{8 * step.m, 16 * step.n, 8 * step.k};
    constexpr Index kPatchSide = 4, kBlockBytes = block.m * block.n * sizeof(float);
    const Index down = problem_.m / block.m, across = problem_.n / block.n;
    const auto is_open = [&](const char* knob) { return request_.knob(knob) == kOpen; };
    const bool pays =
        Micro::is_matrix_unit && problem_.k > kMostUncutSteps * step.k &&
        std::min(down, across) >= kPatchSide && 2 * kBlockBytes <= request_.device.local_bytes &&
        problem_.batch * down * across >= kEnoughTasks * request_.device.compute_units &&
        std::ranges::all_of(std::array{"wg_m", "wg_n", "wg_k", "in_place", "pack_ahead"}, is_open);
    if (!pays) return {{"band", 1}, {"pack_ahead", 0}};
    return {{"wg_m", block.m},
            {"wg_n", block.n},
            {"wg_k", block.k},
            {"band", kPatchSide},
            {"pack_ahead", 1}};
  }

  Index depth_of_a_part(Index splits) const {
    return ceil_div(ceil_div(problem_.k, step.k), splits) * step.k;
  }

  // The quickest that the knobs allow and that fits(schedule) accepts.
  template <class Fits>
  std::optional<Schedule> best(Fits fits) const {
    constexpr Shape most = Micro::largest_block;
    const auto heights = sizes("wg_m", problem_.m, step.m, most.m);
    const auto widths = sizes("wg_n", problem_.n, step.n, most.n);
    std::optional<Schedule> best;
    for (const Index splits : split_counts()) {
      for (const int k : depths(depth_of_a_part(splits))) {
        for (const int m : heights) {
          for (const int n : widths) {
            for (const bool in_place : placements()) {
              const Schedule schedule = estimate({m, n, k}, splits, in_place);
              if ((!best || schedule.cycles < best->cycles) && fits(schedule)) best = schedule;
            }
          }
        }
      }
    }
    return best;
  }

 private:
  Schedule estimate(Shape block, Index splits, bool in_place) const {
    const Problem& problem = problem_;
    const double threads = request_.device.compute_units;
    const double depth = depth_of_a_part(splits), k_blocks = std::ceil(depth / block.k);
    const double across = ceil_div(problem.n, block.n);
    const double blocks = problem.batch * across * ceil_div(problem.m, block.m);
    const double tasks =
        std::max(1.0, blocks * splits / threads);  // of one thread, as is all below
    const double pieces = tasks * all_pieces() / blocks;

    // Of one task's operands, and of what must stay in L2 while it runs.
    const double rows = std::min<Index>(block.m, problem.m);
    const double row_bytes = depth * sizeof(typename Micro::PackedA);
    const double column_bytes = depth * sizeof(typename Micro::PackedB);
    const double a_bytes = rows * row_bytes, b_bytes = block.n * column_bytes;
    const double c_bytes = rows * block.n * sizeof(typename Micro::Accumulator);
    const double two_panels = 2 * step.n * column_bytes / k_blocks;
    const double held = two_panels + a_bytes / k_blocks + (k_blocks > 1 ? c_bytes : 0);

    // Tasks side by side share their A, and every row of them meets the same B.
    const double distinct_a = std::max(1.0, tasks / across) * a_bytes;
    const double distinct_b = (problem.b_batch > 1 ? tasks : std::min(tasks, across)) * b_bytes;
    const double a_read = k_blocks > 1 ? tasks * a_bytes : distinct_a;
    const bool stays_in_l2 = distinct_a + distinct_b + tasks * c_bytes <= kL2Bytes;
    const bool aliases = in_place && k_blocks > 1 &&
                         problem.k * sizeof(typename Micro::Element) % kAliasingBytes == 0;
    const double misses =
        aliases ? 1 : std::clamp((held - kSafeBytes) / kBytesUntilAllMiss, 0.0, 1.0);
    const double a_traffic = std::lerp(a_read, tasks * a_bytes * block.n / step.n, misses);
    const bool b_stays_in_l2 = distinct_b + held <= kL2Bytes;
    const double b_traffic = b_stays_in_l2 ? distinct_b : tasks * b_bytes;
    const double traffic = stays_in_l2 ? 0 : a_traffic + kWeightOfB * b_traffic;

    const bool a_is_in_l1 = block.m == step.m && a_bytes <= kL1Bytes && across * block.n > step.n;
    const double step_cycles =
        Micro::cycles_per_step * (1 + in_place * kInPlace - a_is_in_l1 * kInL1);
    const double busy = pieces * (depth / step.k * step_cycles + k_blocks * kCyclesPerPiece) +
                        tasks * kCyclesPerTask + (in_place ? 0 : a_read * kCyclesPerBytePacked) +
                        traffic * kCyclesPerByteFromBeyondL2;
    const double tail = threads > 1 ? kTailTasks * busy / tasks : 0;
    const double parts_bytes =
        splits * all_pieces() * step.m * step.n * sizeof(typename Micro::Accumulator);
    const double adding = kCyclesPerLaunch + parts_bytes * kCyclesPerByteFromBeyondL2 /
                                                 std::min(threads, all_pieces());
    return {block,       splits,       in_place, busy + tail + (splits > 1 ? adding : 0),
            stays_in_l2, b_stays_in_l2};
  }

  double all_pieces() const {
    return 1.0 * problem_.batch * ceil_div(problem_.m, step.m) * ceil_div(problem_.n, step.n);
  }

  // A tuned size is adapted to equal shares of the extent, and an open one is any up to `most`.
  std::vector<int> sizes(const char* knob, Index extent, Index unit, Index most) const {
    if (request_.knob(knob) == kOpen) return equal_shares(extent, unit, most);
    return {block_sizes(request_, knob, extent, unit).front()};
  }

  // A few will do: the whole depth, and ever shorter blocks down to where the pieces cost too much.
  std::vector<int> depths(Index depth) const {
    if (request_.knob("wg_k") != kOpen) return sizes("wg_k", depth, step.k, 0);
    const Index room = request_.device.local_bytes / sizeof(typename Micro::PackedA);
    if (depth <= kMostUncutSteps * step.k && 2 * depth * step.m <= room &&
        request_.knob("wg_m") == kOpen) {
      return {int(depth)};
    }
    std::vector<int> found;
    for (const Index most : {Micro::largest_block.k, 2048, 1024, 512, 256}) {
      const Index blocks = ceil_div(depth, std::min<Index>(most, Micro::largest_block.k));
      const int size = round_up(ceil_div(depth, blocks), step.k);
      if (found.empty() || size < found.back()) found.push_back(size);
    }
    return found;
  }

  std::vector<Index> split_counts() const {
    if (request_.knob("split_k") != kOpen) return {request_.knob("split_k")};
    std::vector<Index> counts{1};
    // Only until there are enough tasks to share.
    const double enough = kEnoughTasks * request_.device.compute_units / all_pieces();
    while (counts.back() < enough && counts.back() < problem_.k / step.k)
      counts.push_back(2 * counts.back());
    return counts;
  }

  std::vector<bool> placements() const {
    if (!can_read_in_place()) return {false};
    if (request_.knob("in_place") == kOpen) return {true, false};
    return {request_.knob("in_place") == 1};
  }

  const Request& request_;
  const Problem& problem_;
};

}  // namespace jm::cpu
