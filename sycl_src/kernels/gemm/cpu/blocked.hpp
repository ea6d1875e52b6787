// GEMM on a CPU, around either micro-kernel.
//
// A strip is the rows of A that a micro-kernel takes, and a panel its columns of B. A task is one
// block of C: its rows of A stay in L2 while its panels of B pass by, and whatever comes next is
// prefetched meanwhile. Consecutive tasks lie side by side, so a thread keeps the same rows of A
// for many of them. K is cut into blocks only if those rows would not fit, and is split among
// threads only if there are too few blocks of C.
//
// Whatever a thread packs, and its accumulators between blocks of K, are in local memory. On a CPU
// that is the thread's own stack, so it stays in one core's cache.
#pragma once

#include "kernels/common/cpu/finish.hpp"
#include "kernels/common/cpu/micro.hpp"
#include "kernels/common/cpu/pack_a.hpp"
#include "kernels/common/cpu/work_queues.hpp"

namespace jm::cpu {

template <class Micro>
struct BlockedGemm {
  using T = typename Micro::Element;
  using PackedA = typename Micro::PackedA;
  using PackedB = typename Micro::PackedB;
  using Accumulator = AccumulatorOf<T>;
  static constexpr Shape step = Micro::step;
  static constexpr Index kPieceA = step.m * step.k, kPieceB = step.k * step.n;
  static constexpr Index kPieceC = step.m * step.n;

  template <Shape block>
  using WithSubGroupBlock = BlockedGemm<typename Micro::template WithStep<block>>;

  struct Args : GemmArgs {
    Shape block;
    Index band;         // blocks are numbered down a band of this many, then across
    Index split_steps;  // of K, in each of its parts
    WorkQueues queues;
    bool in_place;  // whole strips of A are read where they lie
    bool prefetch, prefetch_a, stream;
    const PackedA* packed_a;  // null unless A is packed ahead
    const PackedB* packed_b;
    Accumulator* parts;  // null unless K is split: all pieces of C for each part of K
    Index c_pieces;      // local memory holds this many pieces of C, and then strips of A
    Index local_bytes;
  };
  static constexpr auto properties = kOneWorkItem;

  static KernelInfo describe();
  static Plan plan(const Request& request);

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    Thread thread(args, item, local);
    args.queues.work(item, [&](Index task, Index next) JM_LAMBDA {
      const bool looks_ahead = args.prefetch && next >= 0;
      thread.compute(task_at(args, task), looks_ahead ? task_at(args, next) : Task{});
    });
    if constexpr (Micro::is_matrix_unit) thread.finish_rows(step.m);
  }

 private:
  static constexpr Index kStepsAhead = 8;

  // A block of C, and the steps of K that are to be multiplied for it.
  struct Task {
    Index part, matrix, top, left, first_step, end_step;

    JM_INLINE bool is_none() const { return first_step == end_step; }
  };

  JM_INLINE static Task task_at(const Args& args, Index id) {
    const Index down = ceil_div(args.m, args.block.m), across = ceil_div(args.n, args.block.n);
    const Index layer = id / (down * across), in_matrix = id % (down * across);
    const Index band_top = in_matrix / (args.band * across) * args.band;
    const Index in_band = in_matrix % (args.band * across);
    const Index height = sycl::min(args.band, down - band_top);
    const Index part = layer / args.batch, first_step = part * args.split_steps;
    return {.part = part,
            .matrix = layer % args.batch,
            .top = (band_top + in_band % height) * args.block.m,
            .left = in_band / height * args.block.n,
            .first_step = first_step,
            .end_step = sycl::min(first_step + args.split_steps, ceil_div(args.k, step.k))};
  }

  class Thread {
   public:
    JM_INLINE Thread(const Args& args, Item item, std::byte* local)
        : args_(args),
          micro_(item, args.watch, {local, args.local_bytes}),
          finished_(reinterpret_cast<Accumulator*>(on_a_cache_line(local))),
          partials_(finished_ + kPieceC),
          own_a_(reinterpret_cast<PackedA*>(finished_ + args.c_pieces * kPieceC)) {}

    JM_INLINE void compute(const Task& task, const Task& next_task) {
      const Index block_steps = args_.block.k / step.k;
      for (Index first = task.first_step; first < task.end_step; first += block_steps) {
        const Index end = sycl::min(first + block_steps, task.end_step);
        Task next = next_task;
        if (args_.prefetch && end < task.end_step) {
          next = task;
          next.first_step = end;
        }
        multiply_block(task, first, end - first, next);
      }
    }

    // Takes more rows of the last finished piece through the epilogue, if it has any left.
    JM_INLINE void finish_rows(int most) {
      if (waiting_.rows == 0) return;
      Window some = waiting_;
      some.rows = sycl::min(most, waiting_.rows);
      finish<T, step>(finished_ + waiting_.row % step.m * step.n, args_, some, args_.stream);
      waiting_.row += some.rows;
      waiting_.rows -= some.rows;
    }

   private:
    // Multiplies `steps` of K from `first` on, and prefetches the first block of K of `next`.
    JM_INLINE void multiply_block(const Task& task, Index first, Index steps, const Task& next) {
      const Args& args = args_;
      const Index strips = ceil_div(sycl::min<Index>(args.block.m, args.m - task.top), step.m);
      const Index panels = ceil_div(sycl::min<Index>(args.block.n, args.n - task.left), step.n);
      const bool is_first = first == task.first_step, is_last = first + steps == task.end_step;
      const T* rows_of_a = a_at(task, 0, first);
      const bool must_pack = rows_of_a != packed_from_;
      packed_from_ = rows_of_a;
      const bool fetches_a =
          args.prefetch_a && !next.is_none() && a_at(next, 0, next.first_step) != rows_of_a;
      const Index a_lines = ceil_div(kPieceA * sizeof(PackedA) / kLineBytes, panels);
      const Index b_lines = ceil_div(kPieceB * sizeof(PackedB) / kLineBytes, strips);

      for (Index panel = 0; panel < panels; ++panel) {
        const PackedB* b = b_at(task, panel, first);
        const PackedB* next_b = nullptr;
        if (args.prefetch && strips == 1) {
          next_b = b + kStepsAhead * kPieceB;  // it is read only once, so it need not come early
        } else if (args.prefetch && panel + 1 < panels) {
          next_b = b_at(task, panel + 1, first);
        } else if (!next.is_none() && b_at(next, 0, next.first_step) != b) {
          next_b = b_at(next, 0, next.first_step);
        }

        for (Index strip = 0; strip < strips; ++strip) {
          const Index row = task.top + strip * step.m, column = task.left + panel * step.n;
          const Window window{task.matrix, row, column, int(sycl::min<Index>(step.m, args.m - row)),
                              int(sycl::min<Index>(step.n, args.n - column))};
          Accumulator* partial = partials_ + (panel * strips + strip) * kPieceC;
          typename Micro::Task work{
              .a = strip_of_a(task, strip, first, steps, panel == 0 && must_pack),
              .b = b,
              .steps = steps,
              .initial = is_first ? nullptr : partial,
              .result = is_last ? finished_ : partial,
              .result_stride = step.n,
              .next_a = fetches_a ? upcoming_a(next, strip, steps, panel, a_lines) : Upcoming{},
              .next_b = share_of(next_b, kPieceB, steps, strip, b_lines),
              .prefetches_b = args.prefetch};
          if (is_last) choose_target(work, task.part, window);
          multiply(work);
          if (work.result == finished_) deliver(window);
        }
      }
    }

    JM_INLINE Strip<PackedA> strip_of_a(const Task& task, Index strip, Index first, Index steps,
                                        bool must_pack) const {
      if (args_.packed_a) return packed_strip<step>(packed_a_at(task, strip, first));
      const Index row = task.top + strip * step.m;
      // Tiles may read on into the next piece, so a short strip can be packed tightly.
      const Index rows = Micro::is_matrix_unit ? sycl::min<Index>(step.m, args_.m - row) : step.m;
      if constexpr (Micro::is_matrix_unit) {
        if (args_.in_place && rows == step.m)
          return {a_at(task, strip, first), args_.a.row_stride, step.k};
      }
      PackedA* own = own_a_ + (args_.in_place ? 0 : strip * steps * kPieceA);
      if (must_pack) pack_strip<Micro>(args_, task.matrix, row, first * step.k, steps, own, rows);
      return packed_strip<step>(own, rows);
    }

    // A matrix unit leaves the vector unit free, for the epilogue of the piece before.
    JM_INLINE void multiply(const typename Micro::Task& work) {
      if constexpr (Micro::is_matrix_unit) {
        const int rows_per_step = 2 * ((waiting_.rows - 1) / (2 * int(work.steps)) + 1);
        micro_.multiply(work, [&]() JM_LAMBDA { finish_rows(rows_per_step); });
      } else {
        micro_.multiply(work);
      }
    }

    // With a short K, the tests for an edge would take a twentieth of the vector unit's time.
    JM_INLINE void deliver(Window window) {
      if constexpr (Micro::is_matrix_unit) {
        waiting_ = window;
      } else if (window.rows == step.m && window.columns == step.n) {
        const Window whole{window.matrix, window.row, window.column, step.m, step.n};
        finish<T, step>(finished_, args_, whole, args_.stream);
      } else {
        finish<T, step>(finished_, args_, window, args_.stream);
      }
    }

    // A piece that needs no epilogue goes straight to where it belongs.
    JM_INLINE void choose_target(typename Micro::Task& work, Index part, Window window) const {
      const Args& args = args_;
      if (args.parts) {
        work.result = args.parts + piece_of_c(args, part, window) * kPieceC;
        return;
      }
      const bool is_plain =
          args.c.epilogue == Epilogue::none && !args.c.bias && args.c.type == type_of<Accumulator>;
      if (is_plain && !args.stream && window.rows == step.m && window.columns == step.n) {
        work.result = args.template c_at<Accumulator>(window.matrix, window.row, window.column);
        work.result_stride = args.n;
      }
    }

    JM_INLINE const T* a_at(const Task& task, Index strip, Index first_step) const {
      return args_.a.template at<T>(task.matrix, task.top + strip * step.m, first_step * step.k);
    }

    JM_INLINE const PackedA* packed_a_at(const Task& task, Index strip, Index first_step) const {
      const Index before = args_.a.batch_stride ? task.matrix * ceil_div(args_.m, step.m) : 0;
      const Index index = before + task.top / step.m + strip;
      return args_.packed_a + (index * ceil_div(args_.k, step.k) + first_step) * kPieceA;
    }

    JM_INLINE const PackedB* b_at(const Task& task, Index panel, Index first_step) const {
      const Index before = args_.b.batch_stride ? task.matrix * ceil_div(args_.n, step.n) : 0;
      const Index index = before + task.left / step.n + panel;
      return args_.packed_b + (index * ceil_div(args_.k, step.k) + first_step) * kPieceB;
    }

    // The part of a strip of `next` that is prefetched beside panel number `index`.
    JM_INLINE Upcoming upcoming_a(const Task& next, Index strip, Index steps, Index index,
                                  Index lines_per_step) const {
      const Index rows = sycl::min<Index>(step.m, args_.m - next.top - strip * step.m);
      const Index taken = index * lines_per_step;
      if (args_.packed_a) {
        const PackedA* first = rows > 0 ? packed_a_at(next, strip, next.first_step) : nullptr;
        return share_of(first, kPieceA, steps, index, lines_per_step);
      }
      if (taken >= rows || args_.a.column_stride != 1) return {};
      const Index row_bytes = args_.a.row_stride * sizeof(T),
                  count = sycl::min(lines_per_step, rows - taken);
      const auto* first = reinterpret_cast<const std::byte*>(a_at(next, strip, next.first_step)) +
                          taken * row_bytes;
      // Whole rows are one run of bytes. Otherwise each step fetches a line from each of a few.
      if (steps * step.k >= args_.k && step.k * sizeof(T) == kLineBytes) return {first, count};
      return {first, count, row_bytes, step.k * sizeof(T)};
    }

    const Args& args_;
    const Micro micro_;
    Accumulator *const finished_, *const partials_;
    PackedA* const own_a_;
    const T* packed_from_ = nullptr;  // the first element of what own_a_ holds
    Window waiting_{};                // the rows of finished_ that have yet to reach C
  };

  // The part of `steps` pieces that the `index`th of several micro-kernel calls should prefetch.
  template <class Packed>
  JM_INLINE static Upcoming share_of(const Packed* first, Index piece, Index steps, Index index,
                                     Index lines_per_step) {
    const Index lines = piece * sizeof(Packed) / kLineBytes, taken = index * lines_per_step;
    if (!first || taken >= lines) return {};
    return {reinterpret_cast<const std::byte*>(first) + taken * steps * kLineBytes, lines_per_step};
  }

  JM_INLINE static Index piece_of_c(const GemmArgs& args, Index part, Window window) {
    const Index strips = ceil_div(args.m, step.m), panels = ceil_div(args.n, step.n);
    const Index strip = (part * args.batch + window.matrix) * strips + window.row / step.m;
    return strip * panels + window.column / step.n;
  }

 public:
  // Adds the parts of a split K in their order, so that the bits repeat. A work-item takes a piece.
  struct AddParts {
    using Args = BlockedGemm::Args;
    static constexpr auto properties = kOneWorkItem;

    JM_INLINE static void run(const Args& args, Item item, std::byte*) {
      const Index strips = ceil_div(args.m, step.m), panels = ceil_div(args.n, step.n);
      const Index id = item.get_group(0), row = id / panels % strips * step.m,
                  column = id % panels * step.n;
      const Window window{id / panels / strips, row, column,
                          int(sycl::min<Index>(step.m, args.m - row)),
                          int(sycl::min<Index>(step.n, args.n - column))};
      Accumulator* total = args.parts + id * kPieceC;
      for (Index part = 1; part * args.split_steps * step.k < args.k; ++part) {
        const Accumulator* more = args.parts + piece_of_c(args, part, window) * kPieceC;
        for (Index i = 0; i < window.rows * step.n; i += kLanes) {
          store_vector(total + i, load_widened(total + i) + load_widened(more + i));
        }
      }
      finish<T, step>(total, args, window, args.stream);
    }
  };
};

}  // namespace jm::cpu

#include "kernels/gemm/cpu/blocked_plan.hpp"
