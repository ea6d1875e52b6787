// Inline PTX for what SYCL cannot say on sm_80 and later.
#pragma once

#include "epilogue.hpp"
#include "tile/vocabulary.hpp"

// The host pass parses kernels too, and does not know PTX's operand constraints.
#ifdef __SYCL_DEVICE_ONLY__
#define JM_PTX(...) asm volatile(__VA_ARGS__)
#define JM_PURE_PTX(...) asm(__VA_ARGS__)
#else
#define JM_PTX(...)
#define JM_PURE_PTX(...)
#endif

namespace jm::ptx {

// An address in local memory, as instructions on the `shared` space take it.
using LocalAddress = std::uint32_t;

template <class T>
JM_INLINE LocalAddress local_address(T* pointer) {
  return reinterpret_cast<std::uintptr_t>(in_local(pointer).get_decorated());
}

// Starts a copy of 16 bytes from global to local memory that passes through no register.
JM_INLINE void copy_async(LocalAddress target, const void* source, bool wanted) {
  JM_PTX(
      "{ .reg .pred p; setp.ne.b32 p, %2, 0;\n"
      "@p cp.async.cg.shared.global.L2::128B [%0], [%1], 16; }" ::"r"(target),
      "l"(source), "r"(int(wanted)) : "memory");
}

// Closes a group of this work-item's copies. A group may be empty.
JM_INLINE void commit_copies() { JM_PTX("cp.async.commit_group;" :: : "memory"); }

// Waits until at most `unfinished` of the latest groups are left: 0, 1 or 2.
JM_INLINE void wait_for_copies(int unfinished) {
  if (unfinished == 2) {
    JM_PTX("cp.async.wait_group 2;" :: : "memory");
  } else if (unfinished == 1) {
    JM_PTX("cp.async.wait_group 1;" :: : "memory");
  } else {
    JM_PTX("cp.async.wait_group 0;" :: : "memory");
  }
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

// A constant that not even the assembler knows, and so keeps in a register.
JM_INLINE std::uint32_t unknown(std::uint32_t value) {
  std::uint32_t below_2_31 = 0;
  JM_PURE_PTX("mov.u32 %0, %%dynamic_smem_size;" : "=r"(below_2_31));
  return value + (below_2_31 >> 31);
}

// Lane 0's value. The assembler then knows that it is uniform, and spends no register on it.
JM_INLINE int uniform(int value) {
  JM_PTX("shfl.sync.idx.b32 %0, %0, 0, 31, -1;" : "+r"(value));
  return value;
}

// Hides a value from the optimiser, which then cannot use it any earlier.
template <class Value>
JM_INLINE Value opaque(Value value) {
  JM_PTX("" : "+r"(value)::"memory");
  return value;
}

// For WideFinish. The activations use the special-function unit, and so take two thirds of the
// portable ones' instructions.
class Math {
 public:
  JM_INLINE static int opaque(int value) { return ptx::opaque(value); }

  // Marks C as the first to leave L2, which A and B need more.
  template <class Value>
  JM_INLINE static void store(Value* target, Value value) {
    if constexpr (sizeof value == 16) {
      JM_PTX("st.global.cs.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(target), "r"(value[0]),
             "r"(value[1]), "r"(value[2]), "r"(value[3]));
    } else if constexpr (sizeof value == 4) {
      JM_PTX("st.global.cs.b32 [%0], %1;" ::"l"(target), "r"(sycl::bit_cast<std::uint32_t>(value)));
    } else {
      *target = value;
    }
  }

  template <class Sum, class Body>
  JM_INLINE static void with_activation(Epilogue epilogue, Body body) {
    if constexpr (std::is_same_v<Sum, float>) {
      if (epilogue == Epilogue::gelu) return body([](float x) JM_LAMBDA { return gelu(x, kTanh); });
      if (epilogue == Epilogue::gelu_erf) {
        return body([](float x) JM_LAMBDA { return gelu(x, kErf); });
      }
      if (epilogue == Epilogue::silu) return body([](float x) JM_LAMBDA { return silu(x); });
    }
    if (epilogue == Epilogue::relu) return body([](Sum x) JM_LAMBDA { return relu(x); });
    body([](Sum x) JM_LAMBDA { return x; });
  }

 private:
  // Either GELU is relu(x) - t 2^p(t) for t = |x|. These fits of p leave it within 6e-6, where
  // tanh.approx would be 5e-4 off.
  static constexpr float kTanh[] = {-0.00210789849f, 0.00973144134f, -0.0502361698f,
                                    -0.461765208f,   -1.15027688f,   -1.f};
  static constexpr float kErf[] = {-0.000488121801f, 0.00719881845f, -0.0521467913f,
                                   -0.459595762f,    -1.15100055f,   -1.f};

  JM_INLINE static float gelu(float x, const float (&fit)[6]) {
    const float t = __builtin_fminf(__builtin_fabsf(x), 16.f);  // infinity times 0 is NaN
    float positive = 0;
    JM_PURE_PTX("max.NaN.f32 %0, %1, 0f00000000;" : "=f"(positive) : "f"(x));
    return __builtin_fmaf(-t, exp2(polynomial(t, fit)), positive);
  }

  JM_INLINE static float silu(float x) {
    float share = 1.f + exp2(x * -1.44269504f);
    JM_PURE_PTX("rcp.approx.ftz.f32 %0, %0;" : "+f"(share));
    return (x < -128.f ? 0.f : x) * share;
  }

  JM_INLINE static float exp2(float x) {
    JM_PURE_PTX("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
  }
};

}  // namespace jm::ptx
