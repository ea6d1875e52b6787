// Which blocks of C a persistent work-group computes, and in which order.
//
// A job is one block for each work-group of a cluster, one above the other so that they share B.
// Jobs run down a band and then across, which keeps those in flight on a squarish patch of C and
// their operands in L2. Clusters take jobs in turn; with stream-K, each takes an even share of all
// the jobs' steps laid end to end.
#pragma once

#include "kernels/common/gpu/divisor.hpp"

namespace jm {

// Counted in blocks.
struct Position {
  int matrix, down, across;
};

// Consecutive steps of one job.
struct Work {
  int job, first_step, steps;
  bool is_last;  // of this cluster
};

struct Schedule {
  int jobs, cluster, clusters;
  Divisor steps, share;  // of K: in a job, and with stream-K in a cluster
  int whole_bands;
  Divisor per_matrix, per_band, band, last_band;

  Schedule() = default;
  Schedule(int batch, int down, int across, int steps, int band_height, int cluster,
           int compute_units)
      : jobs(batch * down * across),
        cluster(cluster),
        clusters(std::min(jobs, compute_units / cluster)),
        steps(steps),
        share(steps),
        whole_bands(down / band_height),
        per_matrix(down * across),
        per_band(band_height * across),
        band(band_height),
        last_band(std::max(1, down % band_height)) {}

  JM_INLINE int rank_of(int group) const { return group & (cluster - 1); }

  void share_steps(int each) {
    share = Divisor(each);
    clusters = ceil_div(Index{jobs} * steps.value(), each);
  }

  // A work-group's work number `turn`.
  template <bool stream_k>
  JM_INLINE Work work_of(int group, int turn) const {
    if constexpr (stream_k) {
      const int begin = group * share.value(), job = steps.quotient(begin) + turn;
      const int first = sycl::max(0, begin - job * steps.value());
      const int end = sycl::min(begin + share.value(), jobs * steps.value()) - job * steps.value();
      return {job, first, sycl::min(end, steps.value()) - first, end <= steps.value()};
    } else {
      const int job = (group >> (cluster - 1)) + turn * clusters;
      return {job, 0, steps.value(), job + clusters >= jobs};
    }
  }

  JM_INLINE Position position_of(int job, int rank) const {
    const int in_matrix = per_matrix.remainder(job), in_band = per_band.remainder(in_matrix);
    const int bands_above = per_band.quotient(in_matrix);
    const bool is_whole = bands_above < whole_bands;
    const int across = is_whole ? band.quotient(in_band) : last_band.quotient(in_band);
    const int down = in_band - across * (is_whole ? band.value() : last_band.value());
    return {per_matrix.quotient(job), (bands_above * band.value() + down) * cluster + rank, across};
  }
};

}  // namespace jm
