// Loads, stores, counters and asynchronous copies that SYCL cannot ask for, on sm_80 and later.
//
// NVIDIA's shared memory is SYCL's local memory.
#pragma once

#include "ptx/warp.hpp"
#include "tile/vocabulary.hpp"

namespace jm::ptx {

// An address in shared memory, as instructions on the `shared` space take it.
using LocalAddress = std::uint32_t;

template <class T>
JM_INLINE LocalAddress local_address(T* pointer) {
  return reinterpret_cast<std::uintptr_t>(in_local(pointer).get_decorated());
}

// Starts a copy of 16 bytes from global to shared memory that passes through no register.
JM_INLINE void copy_async(LocalAddress target, const void* source, bool wanted) {
  JM_PTX(
      "{ .reg .pred p; setp.ne.b32 p, %2, 0;\n"
      "@p cp.async.cg.shared.global.L2::128B [%0], [%1], 16; }" ::"r"(target),
      "l"(source), "r"(int(wanted)) : "memory");
}

// Closes a group of this work-item's copies. A group may be empty.
JM_INLINE void commit_copies() { JM_PTX("cp.async.commit_group;" :: : "memory"); }

// Waits until at most `unfinished` of the latest groups are left, which is from 0 to `most`.
template <int most = 2>
JM_INLINE void wait_for_copies(int unfinished) {
  if constexpr (most > 0) {
    if (unfinished != most) return wait_for_copies<most - 1>(unfinished);
  }
  JM_PTX("cp.async.wait_group %0;" ::"n"(most) : "memory");
}

// Two or four words that nobody writes and that are read only once, so the caches need not keep
// them.
template <int count>
JM_INLINE Vector<std::uint32_t, count> load_once(const std::uint32_t* source) {
  std::uint32_t x = 0, y = 0, z = 0, w = 0;
  if constexpr (count == 2) {
    JM_PTX("ld.global.nc.L1::no_allocate.L2::128B.v2.b32 {%0, %1}, [%2];" : "=r"(x),
           "=r"(y) : "l"(source));
    return {x, y};
  } else {
    JM_PTX("ld.global.nc.L1::no_allocate.v4.b32 {%0, %1, %2, %3}, [%4];" : "=r"(x), "=r"(y),
           "=r"(z), "=r"(w) : "l"(source));
    return {x, y, z, w};
  }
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

}  // namespace jm::ptx
