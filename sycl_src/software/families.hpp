// What each family of matrix hardware offers, and what it demands.
//
// Nothing in software/ includes the rest of jmbench, and all of it is C++17: it is compiled into
// other people's programs, from within <sycl/sycl.hpp>.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <sycl/ext/oneapi/experimental/device_architecture.hpp>
#include <sycl/ext/oneapi/matrix/query-types.hpp>

// Not `jm`, which such programs often use as a name for the extension's own namespace.
namespace jmbench::software {

using Index = std::int64_t;
using Architecture = sycl::ext::oneapi::experimental::architecture;
using Type = sycl::ext::oneapi::experimental::matrix::matrix_type;

struct Extent {
  int most;
  bool or_less = false;

  constexpr Extent(int exactly) : most(exactly) {}
  constexpr bool allows(int size) const { return size == most || (or_less && size < most); }
};

constexpr Extent up_to(int most) {
  Extent extent(most);
  extent.or_less = true;
  return extent;
}

struct Sizes {
  Extent m, n, k;
};

struct Types {
  Type a, b, c, d;

  constexpr bool operator==(const Types& other) const {
    return a == other.a && b == other.b && c == other.c && d == other.d;
  }
};

// Besides these, a family has:
//
//   family                     its name, as --emulate takes it
//   architecture               the device that it stands for
//   least_lanes, most_lanes    the sizes of sub-group that can hold a tile
//   address_alignment          in bytes, of a tile's first element
//   stride_alignment           in bytes, of the distance between a tile's rows
//   combinations(add)          calls add(types, sizes) for each row of its matrix_combinations
struct Hardware {
  // sycl_ext_intel_matrix: A and B can be stored, and `apply` can give coordinates.
  static constexpr bool has_intel_extension = false;
  // B can be loaded in the VNNI layout, with consecutive K of a column in one 32-bit word.
  static constexpr bool has_vnni = false;
  static constexpr bool has_prefetch = false;
  // Loads and stores can stop at the edge of a matrix by themselves.
  static constexpr bool has_checked_access = false;
};

struct IntelHardware : Hardware {
  static constexpr bool has_intel_extension = true, has_vnni = true;

 protected:
  template <class Add>
  static constexpr void integer_combinations(Add add, Sizes sizes) {
    for (const Type a : {Type::uint8, Type::sint8}) {
      for (const Type b : {Type::uint8, Type::sint8})
        add({a, b, Type::sint32, Type::sint32}, sizes);
    }
  }
};

struct Amx : IntelHardware {
  static constexpr const char* family = "amx";
  static constexpr Architecture architecture = Architecture::intel_cpu_gnr;
  static constexpr bool has_prefetch = true;
  static constexpr int least_lanes = 1, most_lanes = 64;  // a tile belongs to a thread
  static constexpr int address_alignment = 4, stride_alignment = 4;

  template <class Add>
  static constexpr void combinations(Add add) {
    integer_combinations(add, {up_to(16), up_to(16), up_to(64)});
    for (const Type type : {Type::bf16, Type::fp16}) {
      add({type, type, Type::fp32, Type::fp32}, {up_to(16), up_to(16), up_to(32)});
    }
  }
};

struct Pvc : IntelHardware {
  static constexpr const char* family = "pvc";
  static constexpr Architecture architecture = Architecture::intel_gpu_pvc;
  static constexpr bool has_prefetch = true, has_checked_access = true;
  static constexpr int least_lanes = 16, most_lanes = 32;
  // What block writes, and block reads of local memory, ask for.
  static constexpr int address_alignment = 16, stride_alignment = 16;

  template <class Add>
  static constexpr void combinations(Add add) {
    constexpr Sizes kSizes[] = {{up_to(8), 16, 16}, {16, 16, 16}, {1, 64, 16},
                                {32, 64, 16},       {1, 64, 32},  {32, 64, 32}};
    integer_combinations(add, {up_to(8), 16, 32});
    for (const Type type : {Type::fp16, Type::bf16}) {
      for (const Sizes sizes : kSizes) {
        for (const Type c : {Type::fp32, type}) {
          for (const Type d : {Type::fp32, type}) add({type, type, c, d}, sizes);
        }
      }
    }
    add({Type::tf32, Type::tf32, Type::fp32, Type::fp32}, {up_to(8), 16, 8});
  }
};

struct Bmg : Pvc {
  static constexpr const char* family = "bmg";
  static constexpr Architecture architecture = Architecture::intel_gpu_bmg_g21;
};

struct Dg2 : IntelHardware {
  static constexpr const char* family = "dg2";
  static constexpr Architecture architecture = Architecture::intel_gpu_acm_g10;
  // The device prefers 32, but its matrix instruction is 8 lanes wide.
  static constexpr int least_lanes = 8, most_lanes = 8;
  // What block writes, and block reads of local memory, ask for.
  static constexpr int address_alignment = 16, stride_alignment = 16;

  template <class Add>
  static constexpr void combinations(Add add) {
    integer_combinations(add, {up_to(8), 8, 32});
    for (const Type type : {Type::fp16, Type::bf16}) {
      add({type, type, Type::fp32, Type::fp32}, {up_to(8), 8, 16});
    }
    add({Type::bf16, Type::bf16, Type::fp32, Type::fp32}, {32, 32, 16});
  }
};

struct Nvidia : Hardware {
  static constexpr const char* family = "nvidia";
  static constexpr Architecture architecture = Architecture::nvidia_gpu_sm_90;
  static constexpr int least_lanes = 32, most_lanes = 32;
  static constexpr int address_alignment = 32, stride_alignment = 16;

  template <class Add>
  static constexpr void combinations(Add add) {
    add({Type::tf32, Type::tf32, Type::fp32, Type::fp32}, {16, 16, 8});
    for (const Sizes sizes : {Sizes{16, 16, 16}, Sizes{8, 32, 16}, Sizes{32, 8, 16}}) {
      add({Type::bf16, Type::bf16, Type::fp32, Type::fp32}, sizes);
      for (const Type type : {Type::sint8, Type::uint8}) {
        add({type, type, Type::sint32, Type::sint32}, sizes);
      }
      for (const Type c : {Type::fp32, Type::fp16}) {
        for (const Type d : {Type::fp32, Type::fp16}) add({Type::fp16, Type::fp16, c, d}, sizes);
      }
    }
    add({Type::fp64, Type::fp64, Type::fp64, Type::fp64}, {8, 8, 4});
  }
};

struct Cdna : Hardware {
  static constexpr const char* family = "cdna";
  static constexpr Architecture architecture = Architecture::amd_gpu_gfx90a;
  static constexpr int least_lanes = 64, most_lanes = 64;
  // Each lane reads its own elements.
  static constexpr int address_alignment = 1, stride_alignment = 1;

  template <class Add>
  static constexpr void combinations(Add add) {
    for (const Sizes sizes : {Sizes{32, 32, 8}, Sizes{16, 16, 16}}) {
      for (const Type type : {Type::fp16, Type::bf16}) {
        add({type, type, Type::fp32, Type::fp32}, sizes);
      }
      add({Type::sint8, Type::sint8, Type::sint32, Type::sint32}, sizes);
    }
    add({Type::fp64, Type::fp64, Type::fp64, Type::fp64}, {16, 16, 4});
  }
};

// Calls visit(Family{}) for the one of that name, if there is one.
template <class Visit>
void with_family(std::string_view name, Visit visit) {
  const auto among = [&](auto... all) { ((all.family == name ? visit(all) : void()), ...); };
  among(Amx{}, Pvc{}, Bmg{}, Dg2{}, Nvidia{}, Cdna{});
}

template <class Family>
constexpr bool has_combination(Types wanted, int m, int n, int k) {
  bool found = false;
  Family::combinations([&](Types types, Sizes sizes) {
    found |= types == wanted && sizes.m.allows(m) && sizes.n.allows(n) && sizes.k.allows(k);
  });
  return found;
}

// What the two-dimensional block instructions of Intel's GPUs ask of a surface. These are the
// limits of SPV_INTEL_2d_block_io, narrower than joint_matrix's own, but for the stride: 8 bytes
// would do there, and 16 lets a lane move four floats at once.
struct SurfaceLimits {
  static constexpr Index alignment = 64, stride_alignment = 16;
  static constexpr Index least_row_bytes = 64, most_row_bytes = 1 << 24, most_rows = 1 << 24;

  static constexpr bool allows_stride(Index bytes) {
    return bytes >= least_row_bytes && bytes <= most_row_bytes && bytes % stride_alignment == 0;
  }
};

}  // namespace jmbench::software
