// Hopper's barriers, copy engine and clusters, one instruction to a function.
#pragma once

#include "tile/ptx.hpp"

namespace jm::hopper {

using ptx::LocalAddress;
using ptx::opaque;
using ptx::uniform;

constexpr int kWarp = 32, kWarpGroup = 4 * kWarp;

// A barrier in local memory. A phase ends when all have arrived and every expected byte has landed.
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

// Makes new barriers known to the copy engine and the whole cluster. Every work-item calls it.
JM_INLINE void publish_barriers() {
  JM_PTX(
      "fence.mbarrier_init.release.cluster; bar.sync 0;\n"
      "barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned;" :: : "memory");
}

JM_INLINE void prefetch_tensor_map(const void* map) {
  JM_PTX("prefetch.tensormap [%0];" ::"l"(map) : "memory");
}

// Copies the map's box that starts there. What lies outside the tensor arrives as zeros.
JM_INLINE void copy_box(LocalAddress target, const void* map, int column, int row, int matrix,
                        Barrier landed) {
  JM_PTX(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(target),
      "l"(map), "r"(column), "r"(row), "r"(matrix), "r"(landed.address) : "memory");
}

JM_INLINE void copy_bytes(LocalAddress target, const void* source, int bytes, Barrier landed) {
  JM_PTX(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(target),
      "l"(source), "r"(bytes), "r"(landed.address) : "memory");
}

// One read of L2 that lands in both work-groups of a pair, and counts on the barrier of each.
JM_INLINE void copy_bytes_to_pair(LocalAddress target, const void* source, int bytes,
                                  Barrier landed) {
  JM_PTX(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
      " [%0], [%1], %2, [%3], %4;" ::"r"(target),
      "l"(source), "r"(bytes), "r"(landed.address), "h"(std::uint16_t{0b11}) : "memory");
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

// A warp-group gives registers up, or takes those that another gave up.
template <int count>
JM_INLINE void shrink_registers() {
  JM_PTX("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(count));
}
template <int count>
JM_INLINE void grow_registers() {
  JM_PTX("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(count));
}

// True in one lane of the warp. The assembler knows that, and gives that lane uniform registers.
JM_INLINE bool elect_one() {
  int elected = 0;
  JM_PTX("{ .reg .pred p; elect.sync _|p, -1; selp.b32 %0, 1, 0, p; }" : "=r"(elected));
  return elected;
}

// Read anew at each call, so that nothing derived from it is kept in a register.
JM_INLINE unsigned lane() {
  unsigned id = 0;
  JM_PTX("mov.u32 %0, %%laneid;" : "=r"(id));
  return id;
}

JM_INLINE void store_pair(LocalAddress target, std::uint32_t first, std::uint32_t second) {
  JM_PTX("st.shared.v2.b32 [%0], {%1, %2};" ::"r"(target), "r"(first), "r"(second) : "memory");
}

JM_INLINE void store_word(LocalAddress target, const std::uint32_t* four) {
  JM_PTX("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(target), "r"(four[0]), "r"(four[1]),
         "r"(four[2]), "r"(four[3]) : "memory");
}

// Stores to global memory with no branch, which would keep one from overlapping the next.
#define JM_STORE_IF(STORE, ...)                                                                   \
  JM_PTX("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p " STORE "; }" ::"r"(int(wanted)), "l"(target), \
         __VA_ARGS__ : "memory")

JM_INLINE void store_if(bool wanted, void* target, Vector<std::uint32_t, 4> value) {
  JM_STORE_IF("st.global.v4.b32 [%1], {%2, %3, %4, %5}", "r"(value[0]), "r"(value[1]),
              "r"(value[2]), "r"(value[3]));
}

// Also marks the value as the first to leave L2.
template <class Bits>
JM_INLINE void stream_if(bool wanted, void* target, Bits value) {
  if constexpr (sizeof value == 16) {
    JM_STORE_IF("st.global.cs.v4.b32 [%1], {%2, %3, %4, %5}", "r"(value[0]), "r"(value[1]),
                "r"(value[2]), "r"(value[3]));
  } else if constexpr (sizeof value == 8) {
    JM_STORE_IF("st.global.cs.b64 [%1], %2", "l"(__builtin_bit_cast(std::uint64_t, value)));
  } else if constexpr (sizeof value == 4) {
    JM_STORE_IF("st.global.cs.b32 [%1], %2", "r"(value));
  } else {
    JM_STORE_IF("st.global.cs.b16 [%1], %2", "h"(value));
  }
}

// Counts from 0 to `last`, and then starts again. Returns the count from before.
JM_INLINE unsigned draw_ticket(unsigned* counter, unsigned last) {
  unsigned ticket = 0;
  JM_PTX("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;" : "=r"(ticket) : "l"(counter),
         "r"(last) : "memory");
  return ticket;
}

// The same count, with no answer to wait for.
JM_INLINE void count_released(unsigned* counter, unsigned last) {
  JM_PTX("red.release.gpu.global.inc.u32 [%0], %1;" ::"l"(counter), "r"(last) : "memory");
}
JM_INLINE void count_relaxed(unsigned* counter, unsigned last) {
  JM_PTX("red.relaxed.gpu.global.inc.u32 [%0], %1;" ::"l"(counter), "r"(last) : "memory");
}

JM_INLINE int load_acquired(const unsigned* counter) {
  int value = 0;
  JM_PTX("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(counter) : "memory");
  return value;
}

// Without these, the copy engine and wgmma need not see what ordinary stores wrote.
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

}  // namespace jm::hopper
