// Hopper's barriers, fences and early starts, one instruction to a function.
#pragma once

#include "ptx/memory.hpp"

namespace jm::ptx {

// A barrier in shared memory. A phase ends when all have arrived and every expected byte has landed.
struct Barrier {
  static constexpr int kBytes = 8;
  LocalAddress address;

  JM_INLINE void create(int arrivals) const {
    JM_PTX("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals) : "memory");
  }

  JM_INLINE void arrive_expecting(int bytes) const {
    JM_PTX("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address),
           "r"(bytes) : "memory");
  }

  JM_INLINE void arrive() const {
    JM_PTX("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address) : "memory");
  }

  // Arrives, if `wanted`, at the same barrier in the cluster's work-group `rank`.
  JM_INLINE void arrive_in(int rank, bool wanted) const {
    JM_PTX(
        "{ .reg .pred p; .reg .b32 theirs; setp.ne.b32 p, %2, 0;\n"
        "mapa.shared::cluster.u32 theirs, %0, %1;\n"
        "@p mbarrier.arrive.shared::cluster.b64 _, [theirs]; }" ::"r"(address),
        "r"(rank), "r"(int(wanted)) : "memory");
  }

  // Waits for the end of the phase of that parity. On a new barrier, parity 1 has ended.
  JM_INLINE void wait(int parity) const {
    JM_PTX(
        "{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;\n"
        "@!p bra again; }" ::"r"(address),
        "r"(parity) : "memory");
  }
};

// Makes new barriers known to TMA and the whole cluster. Every work-item calls it.
JM_INLINE void publish_barriers() {
  JM_PTX(
      "fence.mbarrier_init.release.cluster; bar.sync 0;\n"
      "barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned;" :: : "memory");
}

// One warp-group waits at a numbered barrier until another has passed it.
JM_INLINE void wait_at(int barrier) {
  JM_PTX("bar.sync %0, %1;" ::"r"(barrier), "n"(2 * kWarpGroup) : "memory");
}
JM_INLINE void pass(int barrier) {
  JM_PTX("bar.arrive %0, %1;" ::"r"(barrier), "n"(2 * kWarpGroup) : "memory");
}

JM_INLINE void wait_for_warp_group(int barrier) {
  JM_PTX("bar.sync %0, %1;" ::"r"(barrier), "n"(kWarpGroup) : "memory");
}

// Without these, TMA and wgmma need not see what ordinary stores wrote.
JM_INLINE void order_copies_after_stores() { JM_PTX("fence.proxy.async.global;" :: : "memory"); }
JM_INLINE void order_products_after_stores() {
  JM_PTX("fence.proxy.async.shared::cta;" :: : "memory");
}

JM_INLINE void sync_warp() { JM_PTX("bar.warp.sync -1;" :: : "memory"); }

// For a launch that starts early. It must touch no operand before this.
struct StartsEarly {
  JM_INLINE static void wait_for_launch_ahead() {
    JM_PTX("griddepcontrol.wait; griddepcontrol.launch_dependents;" :: : "memory");
  }
};

}  // namespace jm::ptx
