// Attention with joint_matrix on NVIDIA, in which the weights never leave the registers.
//
// Each warp has a tile of queries, or two. Keys and values arrive in two stages of shared memory, by
// asynchronous copies, and ldmatrix reads them. It is right only for the orders that the probe
// accepts. For any other, the host plans again with `fall_back` set, and gets the portable kernel.
#pragma once

#include "kernels/attention/gpu/kernel.hpp"
#include "kernels/attention/nvidia/warp.hpp"

namespace jm::attention::nvidia {

struct Sizes {
  int head_size, warps;
  int down;  // a warp's tiles of queries
};

template <Sizes sizes>
struct Config {
  static constexpr int head_size = sizes.head_size, down = sizes.down, keys = 64;
  static constexpr int queries = sizes.warps * down * kTile, group_size = sizes.warps * kWarp;
  using Queries = Block<queries, head_size, group_size>;
  using Keys = Block<keys, head_size, group_size>;
  static constexpr int stage_bytes = 2 * Keys::bytes;
  // One tile of queries moves on to registers, and so can arrive in the second stage.
  static constexpr int queries_offset = down == 1 ? stage_bytes : 2 * stage_bytes;
  static constexpr int local_bytes = std::max(2 * stage_bytes, queries_offset + Queries::bytes);
};

// For one head size.
template <class Config>
struct Fused {
  using Args = ProbedArgs;
  static_assert(Config::queries * Warp<Config>::kOutPitch * sizeof(float) <= Config::local_bytes,
                "the results leave through the stages");
  // Two work-groups are to share a multiprocessor. Only this bound can limit their registers.
  static constexpr auto properties = syclex::properties{
      syclex::max_linear_work_group_size<2 * Config::group_size>, syclex::sub_group_size<kWarp>};

  static Plan plan(const Request& request) {
    const Problem& problem = request.problem;
    const Index strips = ceil_div(problem.m, Config::queries);
    const Jobs jobs(problem.batch, strips, strips, 2 * problem.n * problem.k * sizeof(bf16));
    auto* order = reinterpret_cast<Order*>(request.buffers.weights.data);
    const auto disguise = static_cast<Disguise>(request.knob("disguise"));
    const Args args{nvidia::Args::of(request, jobs), order, disguise};
    return {
        .blocking = {{"wg_m", Config::queries}, {"wg_n", Config::keys}},
        .weights_bytes = sizeof(Order),
        .setup = {Probe::of({order, disguise, request.watch})},
        .launches = {launch<Fused>(args, {jobs.count(), Config::group_size, Config::local_bytes})}};
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const unsigned id = item.get_local_id(0), index = id / kWarp;
    const Job job = args.jobs[item.get_group(0)];
    const int top = job.first_strip * Config::queries;
    const int steps = args.steps_for<Config::keys>(top + Config::queries);
    const auto stage = [first = ptx::local_address(local)](unsigned step)
                           JM_LAMBDA { return first + step % 2 * Config::stage_bytes; };
    const auto start_copy = [&](int step) JM_LAMBDA {
      const Index head = args.sharing.quotient(job.head) * args.keys * Config::head_size;
      Config::Keys::start_copy(stage(step), static_cast<const bf16*>(args.k) + head,
                               step * Config::keys, args.keys - 1, id);
      Config::Keys::start_copy(stage(step) + Config::Keys::bytes,
                               static_cast<const bf16*>(args.v) + head, step * Config::keys,
                               args.keys - 1, id);
    };
    const auto wait_for_all = [&]() JM_LAMBDA {
      ptx::commit_copies();
      ptx::wait_for_copies(0);
      item.barrier(sycl::access::fence_space::local_space);
    };

    const int own = index * Config::down * kTile;
    std::byte* queries = local + Config::queries_offset;
    Config::Queries::start_copy(ptx::local_address(queries), args.q_at<bf16>(job.head, 0), top,
                                args.queries - 1, id);
    start_copy(0);
    Warp<Config> warp(args, item, top + own);
    wait_for_all();
    warp.find_queries(queries + own * Config::Queries::kPitch);
#pragma nounroll
    for (int step = 0; step < steps; ++step) {
      wait_for_all();
      if (step + 1 < steps) start_copy(step + 1);
      warp.attend(stage(step), step);
    }
    wait_for_all();
    warp.store(job.head, reinterpret_cast<float*>(local) + own * warp.kOutPitch,
               item.get_sub_group());
  }
};

template <Sizes small, Sizes large>
struct Attention {
  using Portable = LocalScores<Tiles>;

  static KernelInfo describe() {
    return as_attention(
        {.name = "attention_registers_ptx",
         .summary = "the scores become weights in registers, if a probe finds that they can",
         .family = Nvidia::family,
         .engine = Tiles::engine,
         .dtype = Type::bf16,
         .tile = Nvidia::tile<bf16>,
         .sub_group_block = {kTile, Config<small>::keys, kTile},
         .knobs = {{"fall_back", 0, {0}}, {"disguise", 0, {0}}},
         .min_architecture = Nvidia::min_architecture,
         .entry = entry_name<Fused<Config<small>>>(),
         .fall_back_knob = "fall_back"});
  }

  static Plan plan(const Request& asked) {
    Request request = asked;
    if (auto refusal = restate_or_refuse(request.problem)) return *refusal;
    if (auto refusal = request.refuse_unless_among("fall_back", {0, 1})) return *refusal;
    if (auto refusal = request.refuse_unless_among("disguise", {0, 1, 2})) return *refusal;
    Plan plan = request.knob("fall_back")              ? portable_plan(request)
                : request.problem.k == small.head_size ? Fused<Config<small>>::plan(request)
                                                       : Fused<Config<large>>::plan(request);
    for (const char* name : {"fall_back", "disguise"}) {
      if (request.knob(name)) plan.blocking[name] = request.knob(name);
    }
    return plan;
  }

 private:
  static Plan portable_plan(Request request) {
    for (const Knob& knob : Portable::describe().knobs) {
      request.preferred[knob.name] = knob.preferred;
    }
    return Portable::plan(request);
  }
};

}  // namespace jm::attention::nvidia
