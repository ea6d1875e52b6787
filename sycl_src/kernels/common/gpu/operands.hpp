// Where a GPU kernel finds its operands: in place where the hardware's rules allow it, and else in
// zero-padded copies. Copies of weights are made once; a copy of A is made in every iteration.
#pragma once

#include "kernels/common/buffers.hpp"
#include "kernels/common/gpu/config.hpp"
#include "kernels/pack.hpp"

namespace jm::gpu {

// A batch of matrices, cut into panels of equally many columns. Strides count elements.
template <class T>
struct Panelled {
  T* data;
  Index batch_stride, panel_stride, stride;

  JM_INLINE T* at(Index matrix, Index panel, Index line = 0) const {
    return data + matrix * batch_stride + panel * panel_stride + line * stride;
  }
};

// The caller's own row-major matrices, seen as panels `width` wide.
template <class T>
Panelled<const T> in_place(Operand operand, Index width) {
  return {static_cast<const T*>(operand.data), operand.batch_stride, width, operand.row_stride};
}

// Adds buffers, and the launches that fill them, to a plan.
class Copies {
 public:
  Copies(const Request& request, Plan& plan)
      : request_(request), problem_(request.problem), args_(request.gemm_args()), plan_(plan) {}

  template <class T>
  Panelled<const T> of_a(Panels panels) {
    T* target = scratch<T>(problem_.a_batch * panels.elements());
    return pack<1>(plan_.launches, args_.a, problem_.a_batch, problem_.m, problem_.k, panels,
                   target);
  }

  template <class T, int group>
  Panelled<const T> of_b(Panels panels) {
    T* target = weights<T>(problem_.b_batch * panels.elements());
    return pack<group>(plan_.setup, args_.b, problem_.b_batch, problem_.k, problem_.n, panels,
                       target);
  }

  // The bias, repeated down `rows` rows, so that accumulators can start from it with a tile load. Without
  // a bias, `data` is null.
  template <class T>
  Panelled<const T> of_bias(Index rows, Index width) {
    if (!problem_.bias) return {};
    const Panels panels{width, rows, round_up(problem_.n, width)};
    return pack<1>(plan_.setup, {args_.c.bias, 0, 0, 1}, 1, rows, problem_.n, panels,
                   weights<T>(panels.elements()));
  }

  template <class T>
  T* scratch(Index count) {
    return take_scratch<T>(plan_, request_, count);
  }

 private:
  template <class T>
  T* weights(Index count) {
    return take_from<T>(request_.buffers.weights, plan_.weights_bytes, count);
  }

  template <int group, class T>
  static Panelled<const T> pack(std::vector<Launch>& launches, Operand source, Index batch,
                                Index rows, Index columns, Panels panels, T* target) {
    // Only bits are moved, so types of one size share a kernel.
    using Bits = BitsOf<T>;
    launches.push_back(Pack<Bits, Bits, group>::of(source, batch, rows, columns, panels, target));
    return {target, batch > 1 ? panels.elements() : 0, panels.width * panels.padded_k,
            panels.width * group};
  }

  const Request& request_;
  const Problem& problem_;
  GemmArgs args_;
  Plan& plan_;
};

}  // namespace jm::gpu
