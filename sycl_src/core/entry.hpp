// The one way in. A kernel is a type with
//
//   Args                       plain data
//   properties                 its compile-time kernel properties
//   run(args, item, local)     device code
//   describe(), plan(request)  host code; a kernel that only packs has neither
//
// and Entry<Kernel> launches it, under the SYCL runtime or as a PTX entry.
#pragma once

#include <algorithm>
#include <bit>
#include <tuple>
#include <typeinfo>

#include "core/plan.hpp"

namespace jm {

template <class Kernel>
struct Entry {
  typename Kernel::Args args;
  syclex::work_group_memory<char[]> local;

  JM_INLINE void operator()(Item item) const {
#ifdef __SYCL_DEVICE_ONLY__  // or the host pass would compile every kernel again, for nothing
    Kernel::run(args, item, reinterpret_cast<std::byte*>(&local[0]));
#endif
  }
  auto get(syclex::properties_tag) const { return Kernel::properties; }
};

template <class Kernel>
std::string entry_name() {
  return std::string("_ZTS") + typeid(Entry<Kernel>).name();
}

template <class Kernel>
Launch launch(const typename Kernel::Args& args, Grid grid) {
  using Args = typename Kernel::Args;
  static_assert(std::is_trivially_copyable_v<Args>, "arguments travel as bytes");

  const auto submit = [](sycl::queue& queue, const Launch& launch) {
    const auto command = [&](sycl::handler& handler) {
      const auto [groups, group_size, local_bytes] = launch.grid;
      // OpenCL refuses a local argument of no bytes.
      const syclex::work_group_memory<char[]> local(std::max<Index>(local_bytes, 16), handler);
      const Entry<Kernel> entry{*reinterpret_cast<const Args*>(launch.args.data()), local};
      handler.parallel_for<Entry<Kernel>>(sycl::nd_range<1>(groups * group_size, group_size),
                                          entry);
    };
    if (launch.needs_event) return queue.submit(command);
    syclex::submit(queue, command);
    return sycl::event{};
  };
  const auto compile = [](sycl::queue& queue) {
    sycl::get_kernel_bundle<sycl::bundle_state::executable>(
        queue.get_context(), {queue.get_device()}, {sycl::get_kernel_id<Entry<Kernel>>()});
  };
  const auto* bytes = reinterpret_cast<const std::byte*>(&args);
  return {entry_name<Kernel>(), grid, {bytes, bytes + sizeof(Args)}, submit, compile};
}

template <class Kernel>
KernelInfo info_of() {
  KernelInfo info = Kernel::describe();
  // A kernel that chooses among several entries has no Args, and names the main one itself.
  if constexpr (requires { typename Kernel::Args; }) info.entry = entry_name<Kernel>();
  info.plan = &Kernel::plan;
  // joint_matrix has no FP8, and bf16 holds both kinds exactly.
  const bool takes_fp8 = info.dtype == Type::e4m3 || info.dtype == Type::e5m2;
  if (!info.multiplies_as && takes_fp8 && info.tile.m && info.engine != "native") {
    info.multiplies_as = Type::bf16;
  }
  return info;
}

// For WithSubGroupBlock: a config that names its `block` and `work_group`, at another block. It has
// as many sub-groups as before.
template <class Config, Shape size>
struct Reblocked : Config {
  static constexpr Shape block = size;
  static constexpr Shape work_group{Config::work_group.m / Config::block.m * size.m,
                                    Config::work_group.n / Config::block.n * size.n, size.k};
};

namespace detail {

template <class... Kernels>
struct List {
  using Tuple = std::tuple<Kernels...>;

  static std::vector<KernelInfo> infos() { return {info_of<Kernels>()...}; }
};

// Only their types matter: they add a kernel, or another list, to a list.
template <class... Kernels, class Kernel>
List<Kernels..., Kernel> operator+(List<Kernels...>, Kernel*);
template <class... Kernels, class... More>
List<Kernels..., More...> operator+(List<Kernels...>, List<More...>*);

}  // namespace detail

// One flat list of these kernels. Each may itself be a list.
template <class... Kernels>
using KernelList = decltype((detail::List<>{} + ... + static_cast<Kernels*>(nullptr)));

}  // namespace jm

// Ends a translation unit: the kernels, or lists of them, that its shared library offers.
#define JM_EXPORT_KERNELS(...) JM_EXPORT_LIST(jm::KernelList<__VA_ARGS__>)
#define JM_EXPORT_LIST(...)                                                  \
  extern "C" [[gnu::visibility("default")]] int jmbench_kernels(             \
      int interface, std::vector<jm::KernelInfo>* kernels) {                 \
    if (interface == jm::kLibraryInterface) *kernels = __VA_ARGS__::infos(); \
    return jm::kLibraryInterface;                                            \
  }
