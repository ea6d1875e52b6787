// How a kernel describes itself to the host. This is all that the binding knows of kernels.
//
// A plan is asked for twice: without buffers, for the sizes or the refusal, and then with them.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/args.hpp"

namespace jm {

// Raised whenever a type in this file, args.hpp or watch.hpp changes its layout.
constexpr int kLibraryInterface = 6;

// For attention, m counts queries and n keys, k is the head size, and `batch` includes the heads.
// K and V have `b_batch` matrices. For a grouped GEMM, B has one for each group of the m rows.
struct Problem {
  Index m, n, k, batch;
  Index a_batch, b_batch;  // `batch`, or 1 to broadcast
  bool a_transposed, b_transposed, bias;
  Epilogue epilogue;
  Type out_type;
  Weights weights = Weights::plain;
  bool causal = false;
  bool causal_end = false;  // the mask is aligned to the last key, not to the first
  Index window = 0;         // if not 0, a query sees at most this many keys
  double scale = 0;         // of the scores; 0 stands for 1 / sqrt(k)
};

struct Device {
  Index compute_units, max_group_size, local_bytes;
};

using Blocking = std::map<std::string, Index>;

struct Grid {
  Index groups, group_size, local_bytes = 0;
};

// What only the CUDA backend can do for a launch, on Hopper and later.
struct CudaOptions {
  int cluster = 1;            // work-groups that run together and reach each other's local memory
  bool starts_early = false;  // before the launch ahead has ended; the kernel itself waits for it
};

// A batch of matrices for Hopper's TMA, which reads it in boxes with a 128-byte swizzle.
// The backend has the driver encode this, and writes the 128 bytes to `target` before any launch.
struct TensorMap {
  std::uintptr_t target, source;
  Index element_bytes;
  std::array<Index, 3> extents, box;  // columns, rows, matrices
  std::array<Index, 2> stride_bytes;  // of a row, and of a matrix
};

struct Launch {
  std::string entry;  // the kernel's symbol in SPIR-V or PTX
  Grid grid;
  std::vector<std::byte> args;
  sycl::event (*submit)(sycl::queue&, const Launch&);
  void (*compile)(sycl::queue&);
  CudaOptions cuda;
  bool needs_event = true;  // if not, submit() may return an empty one
};

struct Plan {
  std::string refusal;  // why this kernel cannot run the problem; empty if it can
  Blocking blocking;    // as it will really run
  Index weights_bytes = 0, scratch_bytes = 0;
  std::vector<Launch> setup;     // packs B, once and outside the timing
  std::vector<Launch> launches;  // one iteration
  double flops = 0, bytes = 0;   // of one iteration; only kernels that measure a peak say
  std::vector<TensorMap> tensor_maps;

  static Plan refuse(std::string reason) { return {.refusal = std::move(reason)}; }
};

struct Request {
  Problem problem;
  Device device;
  Blocking preferred;  // a value for every knob; a plan may adapt it to the shape
  Blocking fixed;      // what the user set; a plan takes it exactly, or refuses
  Buffers buffers;
  EmulatorState* watch = nullptr;

  bool is_fixed(const std::string& name) const { return fixed.contains(name); }
  Index knob(const std::string& name) const {
    return (is_fixed(name) ? fixed : preferred).at(name);
  }

  std::optional<Plan> refuse_unless_multiple(const std::string& name, Index unit,
                                             Index most) const {
    const Index value = knob(name);
    if (value >= unit && value <= most && value % unit == 0) return std::nullopt;
    return refuse_knob(name, "a multiple of " + std::to_string(unit) + " from " +
                                 std::to_string(unit) + " to " + std::to_string(most));
  }

  std::optional<Plan> refuse_unless_among(const std::string& name, std::vector<Index> valid) const {
    if (std::ranges::count(valid, knob(name))) return std::nullopt;
    std::string list;
    for (const Index value : valid) list += (list.empty() ? "" : ", ") + std::to_string(value);
    return refuse_knob(name, "from " + list);
  }

  std::optional<Plan> refuse_unless_it_fits(Index local_bytes) const {
    if (local_bytes <= device.local_bytes) return std::nullopt;
    return Plan::refuse("this blocking needs " + std::to_string(local_bytes) +
                        " bytes of local memory and the device has " +
                        std::to_string(device.local_bytes) +
                        "; choose a smaller wg_m, wg_n or wg_k");
  }

  Plan refuse_knob(const std::string& name, const std::string& valid) const {
    return Plan::refuse(name + "=" + std::to_string(knob(name)) + " is not valid; choose " + valid);
  }

  // The arguments for A and B as the caller gave them.
  GemmArgs gemm_args() const {
    const auto& p = problem;
    const auto operand = [](const Span& span, Index batch, Index rows, Index columns,
                            bool flipped) {
      return Operand{span.data, batch > 1 ? rows * columns : 0, flipped ? 1 : columns,
                     flipped ? rows : 1};
    };
    return {.a = operand(buffers.a, p.a_batch, p.m, p.k, p.a_transposed),
            .b = operand(buffers.b, p.b_batch, p.k, p.n, p.b_transposed),
            .c = {.data = buffers.c.data,
                  .bias = p.bias ? buffers.bias.data : nullptr,
                  .type = p.out_type,
                  .epilogue = p.epilogue,
                  .scales = reinterpret_cast<const float*>(buffers.scales.data)},
            .m = p.m,
            .n = p.n,
            .k = p.k,
            .batch = p.batch,
            .watch = watch};
  }
};

// A run-time blocking parameter.
struct Knob {
  std::string name;
  Index preferred;
  std::vector<Index> candidates;  // what the tuner tries
};

// When a kernel runs without being named, if no table of defaults has a row for the case.
enum class Role {
  candidate,  // whenever it can
  portable,   // also on an architecture of which nothing is known but its tiles
  baseline,   // never: it is there to be compared with
};

// Which extents of its sub-group block `--blocking sg=` may change.
enum class Resizing { none, m_and_n, any };

// New fields go last, since users' kernels initialise these in order.
struct KernelInfo {
  std::string name;
  std::string summary;
  std::string op = "gemm";
  std::string family;  // a matrix family, or for other kernels the hardware they need
  std::string engine;
  Type dtype;
  Shape tile, sub_group_block;
  std::vector<Knob> knobs;
  int min_architecture = 0, max_architecture = 0;  // NVIDIA's sm number; 0 is no limit
  std::string entry;                               // of the launch that multiplies
  Plan (*plan)(const Request&) = nullptr;
  std::vector<Weights> weights;  // the formats of B that it takes; if none, a plain B
  Role role = Role::candidate;
  Resizing resizing = Resizing::none;  // by way of its WithSubGroupBlock<block>
  std::optional<Type> multiplies_as;   // if `dtype` is converted before it meets the tiles
  std::string caveat;                  // shown beside its results
  // A kernel may probe the device in its set-up, and write a word other than 0 to the start of its
  // weights if it cannot run there. It is then planned again, with this knob at 1.
  std::string fall_back_knob;
  Shape typical{4096, 4096, 4096};  // the problem for which `inspect` gives its local memory
  std::optional<Type> out_type;     // if C can have only this one
  std::string activations;          // the format to which it quantises A, if it does
  std::string header, type;         // with which one of jmbench's own can be compiled alone
};

}  // namespace jm
