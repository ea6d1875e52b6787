// The host side of stream-K: its operands and its launch.
#pragma once

#include "kernels/gemm/ladder/5_double_buffer.hpp"
#include "kernels/gemm/stream_k/choice.hpp"

namespace jm::stream_k {

// Packs B in panels as wide as the block, with a step's K of each column together unless it is VNNI.
template <class Config>
struct PackedB {
  using Element = Stored<typename Config::T>;
  static constexpr int kGroup =
      Config::b_layout == Layout::vnni ? vnni_factor<Element> : Config::block.k;

  Panels panels;
  Index matrices;

  PackedB(const Problem& problem, Shape block)
      : panels{block.n, round_up(problem.k, block.k), round_up(problem.n, block.n)},
        matrices(problem.b_batch) {}

  Index elements() const { return matrices * panels.elements(); }

  // Its at() is right for the first element of a step of a panel.
  Operand operand(const void* data) const {
    return {data, matrices > 1 ? panels.elements() : 0, panels.width, panels.padded_k};
  }

  void pack(Plan& plan, const Request& request, GemmArgs& args) const {
    auto* target = take_from<Element>(request.buffers.weights, plan.weights_bytes, elements());
    plan.setup = {
        Pack<Element, Element, kGroup>::of(args.b, matrices, args.k, args.n, panels, target)};
    args.b = operand(target);
  }
};

// A is read in place if it is row-major and K is whole steps. Any other is copied, inside the timing.
template <class Element>
void make_a_readable(Plan& plan, const Request& request, GemmArgs& args, Shape block) {
  using Copy = Realign<Element>;
  const Problem& problem = request.problem;
  const Index k = round_up(args.k, block.k);
  if (!problem.a_transposed && k == args.k) return;
  auto* copy = take_scratch<Element>(plan, request, problem.a_batch * args.m * k);
  plan.launches.push_back(Copy::of(args.a, problem.a_batch, {args.m, args.k}, {args.m, k}, copy));
  args.a = Copy::copy_of(args.a, {args.m, k}, copy);
}

// `counted` is the most that the kernel numbers through: its jobs, and the steps that are shared.
inline std::optional<Plan> refuse_unless_countable(const Request& request, double counted) {
  const Problem& problem = request.problem;
  if (std::max<double>({counted, 1. * problem.m, 1. * problem.n, 1. * problem.k}) <= 1 << 30) {
    return std::nullopt;
  }
  return Plan::refuse("its rows, columns and steps are counted in 31 bits");
}

// `Main` is the loop for large problems. All have the same type and the same depth of a step.
template <class Main, class... Others>
struct Gemm {
  using Config = typename Main::Config;
  using Element = Stored<typename Config::T>;
  static constexpr Variant kBuilt[] = {Variant::of<Main>(), Variant::of<Others>()...};
  static_assert(((Others::Config::block.k == Config::block.k) && ...),
                "one kernel packs B for all");

  static KernelInfo describe() {
    KernelInfo info = ladder::Rung<Config>::describe_as(Main::name, Main::summary, Role::candidate);
    info.resizing = Resizing::none;
    info.entry = entry_name<Kernel<Main>>();
    info.knobs = {block_knob("wg_m", kBuilt, &Shape::m),
                  block_knob("wg_n", kBuilt, &Shape::n),
                  {"share", 0, {0}}};
    return info;
  }

  static Plan plan(const Request& request) {
    return plan_with(request, [&](Plan& plan, GemmArgs& args, Shape block) {
      PackedB<Config>(request.problem, block).pack(plan, request, args);
      make_a_readable<Element>(plan, request, args, block);
    });
  }

  // prepare(plan, args, block) points the arguments to operands that the kernel can read.
  template <class Prepare>
  static Plan plan_with(const Request& request, Prepare prepare) {
    const Problem& problem = request.problem;
    if (request.knob("share") < 0) return request.refuse_knob("share", "0 or more steps");
    if (auto refusal = refuse_unless_countable(request, 0)) return *refusal;
    const auto choice = CostModel<typename Config::Arch>(request).best(kBuilt);
    if (!choice) return refuse_block(kBuilt);
    const auto& [variant, jobs, steps, whole_jobs, share] = *choice;
    const double shared_steps = 1. * (jobs - whole_jobs) * steps;
    if (auto refusal = refuse_unless_countable(request, jobs + shared_steps)) return *refusal;
    const Shape block = variant.block;

    Plan plan{.blocking = {{"wg_m", block.m}, {"wg_n", block.n}, {"share", share}}};
    Args args{request.gemm_args()};
    prepare(plan, args, block);

    constexpr Index kBandRows = 2048;
    const Index down = ceil_div(problem.m, block.m), across = ceil_div(problem.n, block.n);
    args.whole_jobs = whole_jobs;
    args.schedule =
        Schedule(problem.batch, down, across, steps, std::min(down, kBandRows / block.m), 1, 1);
    args.schedule.jobs -= whole_jobs;
    args.schedule.share_steps(share);
    const Index sharers = choice->sharers();
    if (sharers) args.partial_sums = {plan, request, sharers, variant.sub_groups, block};
    plan.launches.push_back(
        variant.launch(args, {whole_jobs + sharers, variant.group_size, variant.local_bytes}));
    return plan;
  }
};

// The portable loop.
template <class Tiles, ladder::Sizes sizes>
struct DoubleBuffered : ladder::DoubleBuffer<ladder::Config<Tiles, bf16, sizes>> {
  using Config = ladder::Config<Tiles, bf16, sizes>;
  static constexpr auto name = "stream_k";
  static constexpr auto summary = "rung 5 with a choice of blocks, and K shared to fill the device";
  static constexpr int stages = 2, local_bytes = ladder::Stage<Config>::local_bytes(stages);
};

}  // namespace jm::stream_k
