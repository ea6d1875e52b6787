// Runs the kernel in kernel.cpp on the case in case.hpp, with jmbench's own data and check.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "kernel.cpp"

// After the kernel, which renames the namespace jm if it is a plain function.
#include "case.hpp"

namespace repro {

using jm::Index;
using Accumulator = jm::AccumulatorOf<Element>;
constexpr Index kGuard = 4096;
constexpr int kPoison = 0xff;  // NaN in every floating-point type
constexpr jm::Problem p = kProblem;

template <class T>
std::vector<T> draw(Source source, Index count) {
  std::vector<T> table(1 << kTableBits), values(count);
  for (std::size_t i = 0; i < table.size() * sizeof(T); ++i) {
    reinterpret_cast<char*>(table.data())[i] =
        std::stoi(std::string(source.table + 2 * i, 2), nullptr, 16);
  }
  for (Index i = 0; i < count; ++i) {
    std::uint32_t bits = i;
    for (const std::uint32_t multiplier : {0x9e3779b1u, 0x85ebca6bu, 0xc2b2ae35u}) {
      bits = (bits ^ source.key ^ bits >> 15) * multiplier;
    }
    values[i] = table[bits >> (32 - kTableBits)];
  }
  return values;
}

#pragma clang diagnostic error "-Wswitch"  // an activation that is left out must not compile
double activation(double x) {
  switch (p.epilogue) {
    case jm::Epilogue::gelu:
      return 0.5 * x * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
    case jm::Epilogue::gelu_erf:
      return 0.5 * x * std::erfc(-x / std::sqrt(2.0));
    case jm::Epilogue::silu:
      return 0.5 * x * (1 + std::tanh(0.5 * x));
    case jm::Epilogue::relu:
      return std::max(x, 0.0);
    case jm::Epilogue::none:
      break;
  }
  return x;
}

double error_bound(double expected, bool exact) {
  if (std::is_integral_v<Out>) return 0;
  const bool is_smooth = p.epilogue != jm::Epilogue::none && p.epilogue != jm::Epilogue::relu;
  double bound = is_smooth ? kActivationBound : 0;
  if (!exact) bound += 8 * 0x1p-23 * std::sqrt(p.k) * (1 + std::abs(expected));
  if (std::is_same_v<Out, jm::bf16>)
    bound += std::ldexp(1, std::max(std::ilogb(expected), -126) - 7);
  if (std::is_same_v<Out, jm::fp16>)
    bound += std::ldexp(1, std::max(std::ilogb(expected), -14) - 10);
  return bound;
}

bool matches(const DataSet& data, const std::vector<Element>& a, const std::vector<Element>& b,
             const std::vector<Accumulator>& bias, const Out* c) {
  Index wrong = 0;
  char first[200];
  std::vector<float> plain_b(p.k * p.n);
  for (Index matrix = 0; matrix < p.batch; ++matrix) {
    const Element *a_matrix = &a[matrix % p.a_batch * p.m * p.k],
                  *b_matrix = &b[matrix % p.b_batch * p.k * p.n];
    for (Index i = 0; i < p.k * p.n; ++i)
      plain_b[i] = b_matrix[p.b_transposed ? i % p.n * p.k + i / p.n : i];
    for (Index row = 0; row < p.m; ++row) {
      std::vector<double> sums(p.n);
      for (Index k = 0; k < p.k; ++k) {
        const double factor = float(a_matrix[p.a_transposed ? k * p.m + row : row * p.k + k]);
        for (Index j = 0; j < p.n; ++j) sums[j] += factor * plain_b[k * p.n + j];
      }
      for (Index column = 0; column < p.n; ++column) {
        const double expected = activation(sums[column] + (p.bias ? bias[column] : 0));
        const double got = Accumulator(c[(matrix * p.m + row) * p.n + column]);
        if (std::abs(got - expected) <= error_bound(expected, &data == kDataSets) || wrong++)
          continue;
        const auto in_matrix = p.batch > 1 ? "matrix " + std::to_string(matrix) + ", " : "";
        std::snprintf(first, sizeof first, "%srow %ld, column %ld: got %.9g, expected %.9g",
                      in_matrix.c_str(), row, column, std::isnan(got) ? NAN : got, expected);
      }
    }
  }
  if (wrong) {
    std::printf("FAILED: %ld of %ld elements are wrong on the %s data; the first is at %s\n", wrong,
                p.batch * p.m * p.n, data.name, first);
  }
  return wrong == 0;
}

int run() {
  sycl::queue queue(kOnCpu ? sycl::cpu_selector_v : sycl::gpu_selector_v,
                    sycl::property::queue::in_order());
  const sycl::device device = queue.get_device();
  namespace info = sycl::info::device;
  const std::string driver = device.get_info<info::driver_version>();
  std::printf("%s, driver %s\n", device.get_info<info::name>().c_str(), driver.c_str());
  if (driver != kDriver) std::printf("warning: the case ran on another driver, %s\n", kDriver);

  std::vector<jm::KernelInfo> kernels;
  jmbench_kernels(jm::kLibraryInterface, &kernels);
  const jm::KernelInfo& kernel = kernels.at(kKernelIndex);
  const jm::Device limits{device.get_info<info::max_compute_units>(),
                          Index(device.get_info<info::max_work_group_size>()),
                          Index(device.get_info<info::local_mem_size>())};
  jm::Request request{.problem = p, .device = kModel.value_or(limits), .fixed = kBlocking};
  for (const jm::Knob& knob : kernel.knobs) request.preferred[knob.name] = knob.preferred;
  jm::Plan plan = kernel.plan(request);
  if (!plan.refusal.empty()) throw std::runtime_error(plan.refusal);

  const auto allocate = [&](Index bytes, int filling = kPoison) {
    auto* memory = sycl::aligned_alloc_device<std::byte>(256, bytes + 2 * kGuard, queue);
    queue.memset(memory, kPoison, bytes + 2 * kGuard);
    if (bytes) queue.memset(memory + kGuard, filling, bytes);
    return jm::Span{memory + kGuard, bytes};
  };
  const Index a_count = p.a_batch * p.m * p.k, b_count = p.b_batch * p.k * p.n;
  const jm::Buffers buffers{
      allocate(a_count * sizeof(Element)), allocate(b_count * sizeof(Element)),
      allocate(p.n * sizeof(Accumulator)), allocate(p.batch * p.m * p.n * sizeof(Out)),
      allocate(plan.weights_bytes),        allocate(plan.scratch_bytes, 0)};
  jm::EmulatorState watch{.buffers = buffers};
  request.buffers = buffers;
  request.watch = reinterpret_cast<jm::EmulatorState*>(allocate(sizeof watch).data);
  queue.memcpy(request.watch, &watch, sizeof watch).wait();
  plan = kernel.plan(request);
  const auto submit = [&](const std::vector<jm::Launch>& launches, int times = 1) {
    for (int i = 0; i < times; ++i) {
      for (const jm::Launch& launch : launches) launch.submit(queue, launch);
    }
    queue.wait_and_throw();
  };

  using Bytes = std::vector<unsigned char>;
  const auto read = [&](const std::byte* from, Index size) {
    Bytes bytes(size);
    queue.memcpy(bytes.data(), from, size).wait();
    return bytes;
  };
  const auto check_bands = [&](const jm::Span& span, const std::string& name) {
    for (const std::byte* band : {span.data - kGuard, span.data + span.bytes}) {
      if (read(band, kGuard) == Bytes(kGuard, kPoison)) continue;
      throw std::runtime_error("it wrote outside " + name);
    }
  };
  const auto check_input = [&](const jm::Span& span, const void* given, const std::string& name) {
    check_bands(span, "its " + name + " buffer");
    if (std::memcmp(read(span.data, span.bytes).data(), given, span.bytes) == 0) return;
    throw std::runtime_error("it changed its input " + name);
  };

  // As in jmbench, the first data set is launched many times into a poisoned output, and the next
  // finds the first one's result there.
  constexpr int kLaunches = 32;
  bool is_first = true;
  for (const DataSet& data : kDataSets) {
    const auto a = draw<Element>(data.a, a_count), b = draw<Element>(data.b, b_count);
    const auto bias = draw<Accumulator>(data.bias, p.n);
    queue.memcpy(buffers.a.data, a.data(), buffers.a.bytes);
    queue.memcpy(buffers.b.data, b.data(), buffers.b.bytes);
    queue.memcpy(buffers.bias.data, bias.data(), buffers.bias.bytes);
    submit(plan.setup);

    Bytes passed;
    for (int launch = 0; launch < (is_first ? kLaunches : 1); ++launch) {
      if (is_first) queue.memset(buffers.c.data, kPoison, buffers.c.bytes);
      submit(plan.launches);
      queue.memcpy(&watch, request.watch, sizeof watch).wait();
      if (watch.violation != jm::Violation::none)
        throw std::runtime_error(describe(watch, kernel.family));
      check_bands(buffers.c, "the output");
      check_bands(buffers.weights, "its packed weights buffer");
      check_bands(buffers.scratch, "its scratch buffer");
      check_input(buffers.a, a.data(), "A");
      check_input(buffers.b, b.data(), "B");
      check_input(buffers.bias, bias.data(), "bias");
      const Bytes c = read(buffers.c.data, buffers.c.bytes);
      if (c != passed && !matches(data, a, b, bias, reinterpret_cast<const Out*>(c.data())))
        return 1;
      passed = c;
    }
    is_first = false;
  }

  constexpr int kIterations = 10;
  const auto start = std::chrono::steady_clock::now();
  submit(plan.launches, kIterations);
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
  std::printf("passed, %.4g ms/iteration by the host's clock\n", took.count() / kIterations);
  return 0;
}

}  // namespace repro

int main() try {
  setenv("CL_CONFIG_CPU_FORCE_LOCAL_MEM_SIZE", "4MB", /*overwrite=*/0);
  return repro::run();
} catch (const std::exception& error) {
  std::printf("FAILED: %s\n", error.what());
  return 1;
}
