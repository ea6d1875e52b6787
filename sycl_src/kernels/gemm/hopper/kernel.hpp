// GEMM on Hopper's own instructions: one persistent work-group on each multiprocessor.
//
// One work-item, the producer, has TMA fill a ring of stages: A from where it lies, and
// B from blocks that were packed as wgmma reads them. Consumer warp-groups multiply each stage as
// it lands, and meanwhile send their previous block to C. TMA pads A with zeros, and B
// is packed with them, so only the stores know of edges.
//
// The last block has no next one to hide its stores behind. So the warp-groups take its last `lead`
// steps in turn, and one writes its rows while the next still multiplies.
#pragma once

#include "core/entry.hpp"
#include "kernels/gemm/hopper/consumer.hpp"
#include "kernels/gemm/hopper/producer.hpp"

namespace jm::hopper {

template <class Config_>
struct Gemm {
  using Config = Config_;
  using Args = hopper::Args;
  static constexpr auto properties =
      syclex::properties{syclex::max_linear_work_group_size<Config::group_size>};

  // Returns the number of the calling warp. Of each consumer warp, `freeing_lanes` free a stage.
  JM_INLINE static int start(const Args& args, Item item, std::byte* local, int freeing_lanes = 1) {
    const int id = item.get_local_id(0), warp = uniform(id / kWarp);
    if (id == Config::consumer_warps * kWarp) prefetch_tensor_map(args.a_map);
    constexpr int kStoringWarps = Config::decoders ? kWarpGroup / kWarp : 0;
    if (id == 0) {
      Ring<Config>(local).create_barriers(args.schedule.cluster * freeing_lanes, kStoringWarps);
    }
    publish_barriers();
    StartsEarly::wait_for_launch_ahead();
    return warp;
  }

  // For every warp of the last warp-group.
  JM_INLINE static void run_producer(const Args& args, int group, int warp, std::byte* local) {
    if constexpr (Config::moves_registers) shrink_registers<Config::producer_registers>();
    if (warp == Config::consumer_warps && elect_one()) {
      produce<Config>(args, group, local, [](int) JM_LAMBDA { return true; });
    }
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const int group = item.get_group(0), warp = start(args, item, local);
    if (warp >= Config::consumer_warps) {
      run_producer(args, group, warp, local);
    } else {
      if constexpr (Config::moves_registers) grow_registers<Config::consumer_registers>();
      Consumer<Config> consumer(args, group, warp, local);
      if constexpr (Config::stream_k) {
        consumer.run_share_of_steps();
      } else {
        consumer.run_whole_blocks();
      }
    }
  }
};

}  // namespace jm::hopper
