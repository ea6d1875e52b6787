// A GEMM kernel to start from: each sub-group computes two by two tiles of C.
//
//   jmbench --kernel-file my_gemm.cpp --size 512                 check and time it
//   jmbench --kernel-file my_gemm.cpp --size 100 --emulate pvc   prove it for another family
//   jmbench inspect --kernel-file my_gemm.cpp --family amx       see what it compiles to
#include "core/entry.hpp"
#include "kernels/pack.hpp"
#include "tile/finish.hpp"

using namespace jm;

template <class Tiles>
struct Gemm {
  using Arch = typename Tiles::Arch;
  static constexpr Shape tile = Arch::template tile<bf16>, block{2 * tile.m, 2 * tile.n, tile.k};
  static constexpr Layout b_layout = Arch::has_vnni ? Layout::vnni : Layout::row_major;
  static constexpr int vnni = Arch::has_vnni ? vnni_factor<bf16> : 1;
  static constexpr Index local_bytes = block.m * block.n * sizeof(float);

  struct Args : GemmArgs {
    Shape padded;
  };
  static constexpr auto properties = sub_groups_of<Arch>;

  static KernelInfo describe() {
    return {.name = "my_gemm",
            .family = Arch::family,
            .engine = Tiles::engine,
            .dtype = Type::bf16,
            .tile = tile,
            .sub_group_block = block};
  }

  // On the host. A and B are copied into whole blocks, so that `run` meets no edge until it stores.
  static Plan plan(const Request& request) {
    const Problem& problem = request.problem;
    if (problem.batch > 1) return Plan::refuse("it takes no batch");
    const int m = round_up(problem.m, block.m), n = round_up(problem.n, block.n);
    const int k = round_up(problem.k, std::max(block.k, least_stride<Arch, bf16>));
    const GemmArgs given = request.gemm_args();
    Args args{given, {m, n, k}};
    std::byte *a = request.buffers.scratch.data, *b = request.buffers.weights.data;
    args.a = {a, 0, k, 1};
    args.b = {b, 0, n, vnni};
    const Grid grid{Index{m} / block.m * (n / block.n), Arch::sub_group_size, local_bytes};
    return {.weights_bytes = Index{k} * n * 2,
            .scratch_bytes = Index{m} * k * 2,
            .setup = {Pack<bf16, bf16, vnni>::of(given.b, 1, given.k, given.n, {n, k, n}, b)},
            .launches = {Pack<bf16, bf16, 1>::of(given.a, 1, given.m, given.k, {k, m, k}, a),
                         launch<Gemm>(args, grid)}};
  }

  // On the device. A work-group is one sub-group.
  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const Tiles tiles(item, args.watch, {local, local_bytes});
    const Index across = args.padded.n / block.n, id = item.get_group(0);
    const Index top = id / across * block.m, left = id % across * block.n;

    typename Tiles::template A<bf16, tile.m, tile.k> a0, a1;
    typename Tiles::template B<bf16, tile.k, tile.n, b_layout> b0, b1;
    typename Tiles::template Accumulator<float, tile.m, tile.n> c00, c01, c10, c11;

    tiles.fill(c00, 0.f);
    tiles.fill(c01, 0.f);
    tiles.fill(c10, 0.f);
    tiles.fill(c11, 0.f);
    for (Index k = 0; k < args.k; k += tile.k) {
      const bf16* a = args.a.template at<bf16>(0, top, k);
      const bf16* b = args.b.template at<bf16>(0, k, left);
      tiles.load(a0, in_global(a), args.padded.k);
      tiles.load(a1, in_global(a + Index{tile.m} * args.padded.k), args.padded.k);
      tiles.load(b0, in_global(b), args.padded.n * vnni);
      tiles.load(b1, in_global(b + tile.n * vnni), args.padded.n * vnni);
      tiles.mad(c00, a0, b0);
      tiles.mad(c01, a0, b1);
      tiles.mad(c10, a1, b0);
      tiles.mad(c11, a1, b1);
    }

    // The block goes through local memory, where each lane can find its elements for the epilogue.
    float* upper = reinterpret_cast<float*>(local);
    float* lower = upper + tile.m * block.n;
    tiles.store(c00, in_local(upper), block.n);
    tiles.store(c01, in_local(upper + tile.n), block.n);
    tiles.store(c10, in_local(lower), block.n);
    tiles.store(c11, in_local(lower + tile.n), block.n);
    finish_block<bf16, Arch, block>(upper, args, {0, top, left}, item.get_sub_group());
  }
};

// jmbench defines TargetTiles: joint_matrix for the device's family, or its emulation.
JM_EXPORT_KERNELS(Gemm<TargetTiles>)
