// A user's file that names what the first release's public headers offered. It must keep compiling.
#include "arch/amx.hpp"
#include "arch/bmg.hpp"
#include "arch/cdna.hpp"
#include "arch/dg2.hpp"
#include "arch/nvidia.hpp"
#include "core/convert.hpp"
#include "core/on_demand.hpp"
#include "kernels/pack.hpp"
#include "tile/emulated.hpp"
#include "tile/fragment.hpp"
#include "tile/wide_finish.hpp"

using namespace jm;

template <class Tiles>
struct Kernel {
  using Arch = typename Tiles::Arch;
  static constexpr Shape tile = Arch::template tile<bf16>;
  using Args = GemmArgs;
  static constexpr auto properties = sub_groups_of<Arch>;

  static KernelInfo describe() {
    return {"name", "summary", "gemm", Arch::family, Tiles::engine, Type::bf16, tile, tile,
            {},     0,         0};
  }

  static Plan plan(const Request& request) {
    if (auto refusal = request.refuse_unless_among("knob", {1})) return *refusal;
    const Watch* watch = request.watch;
    Args args = request.gemm_args();
    args.c = {args.c.data, nullptr, Type::fp32, Epilogue::none};
    const Panels panels{16, 16, 16};
    return {
        .setup = {Pack<bf16, bf16, 2>::of(args.b, 1, 1, 1, panels, watch->buffers.weights.data)},
        .launches = {
            launch<Kernel>(args, {1, Arch::sub_group_size, finish_bytes_per_sub_group<tile>})}};
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte* local) {
    const Tiles tiles(item, args.watch, Span{local, 0});
    typename Tiles::template Sum<SumOf<bf16>, tile.m, tile.n> sums[1][1];
    tiles.fill(sums[0][0], convert<float>(narrow<bf16>(1.f)));
    with_activation<float>(args.c.epilogue, [&](auto activation) JM_LAMBDA {
      tiles.apply(sums[0][0], [&](float& x) JM_LAMBDA { x = activation(x); });
    });
    finish<bf16, tile>(tiles, sums, args, Corner{0, 0, 0}, item.get_sub_group(), local);
    finish_run<bf16>(Run<float, 4>{}, args, Corner{});
    with_output_type<bf16>(args.c.type, []<class Out>(Out) JM_LAMBDA {});
    PortableMath::with_activation<float>(args.c.epilogue, [](auto) JM_LAMBDA {});
    ptx::Math::with_activation<float>(args.c.epilogue, [](auto) JM_LAMBDA {});
    WideFinish<bf16, PortableMath, 8, 16>::write(
        args.c, Strip::at(args, 0, 0, 0, 16), 0, 1, [&](int) JM_LAMBDA {
          return [local](int, int) JM_LAMBDA { return reinterpret_cast<float*>(local); };
        });
  }
};

void with_nvidias_instructions(NativeTiles<Nvidia>::B<bf16, 16, 16, Layout::column_major>& tile,
                               std::uint32_t* words) {
  const ptx::LocalAddress address = ptx::local_address(words);
  ptx::copy_async(address, words, ptx::uniform(ptx::opaque(1)));
  ptx::commit_copies();
  ptx::wait_for_copies(ptx::unknown(ptx::load_once<2>(words)[0]));
  ptx::load_matrix(tile, address + ptx::LaneShare::of(Use::b, 0).line);
  ptx::load_turned_matrix(tile, address);
  ptx::read_elements(tile, words);
  ptx::write_elements(tile, words);
}

struct Config {
  static constexpr Shape block{8, 8, 8}, work_group{16, 16, 8};
};
static_assert(Reblocked<Config, Shape{16, 8, 8}>::work_group.m == 32);
static_assert(Use::sum != Use::a && !kHasBf16Conversion && Nvidia::min_architecture == 80);
static_assert(Amx::has_vnni && !Cdna::has_prefetch && !Dg2::has_checked_access);
static_assert(AmxInLanes::sub_group_size == Bmg::sub_group_size);

JM_EXPORT_KERNELS(Kernel<NativeTiles<Pvc>>, Kernel<EmulatedTiles<Amx>>)
static_assert(std::tuple_size_v<ListedKernels> == 2);
JM_EXPORT_ONE_KERNEL(Kernel<EmulatedTiles<Amx>>)
