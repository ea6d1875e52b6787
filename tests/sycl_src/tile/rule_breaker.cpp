// A kernel for emulated PVC that breaks the rule which its knob names, or with 0 none.
#include "arch/pvc.hpp"
#include "core/entry.hpp"
#include "tile/emulated.hpp"

using namespace jm;

enum Fault {
  kNone,
  kCheckedStride,
  kCheckedColumn,
  kCheckedBase,
  kCheckedHeight,
  kStride,
  kAlignment,
  kCutOff,
  kPastTheEnd,
  kPrefetchPastTheEnd,
  kDivergence,
  kTileShape,
};

struct RuleBreaker {
  using Tiles = EmulatedTiles<Pvc>;
  struct Args : GemmArgs {
    Index fault;
  };
  static constexpr auto properties = syclex::properties{syclex::sub_group_size<16>};

  static KernelInfo describe() { return {.knobs = {{"fault", 0, {}}}}; }
  static Plan plan(const Request& request) {
    return {
        .launches = {launch<RuleBreaker>({request.gemm_args(), request.knob("fault")}, {1, 16})}};
  }

  // A is 16 by 64.
  JM_INLINE static void run(const Args& args, Item item, std::byte*) {
    const Tiles tiles(item, args.watch);
    const auto when = [&](Fault fault, int amount) { return args.fault == fault ? amount : 0; };
    const bf16* a = args.a.at<bf16>(0, 0, 0);
    Tiles::A<bf16, 8, 16> tile;

    const Surface<const bf16> surface{a + when(kCheckedBase, 8), 64 + when(kCheckedStride, 2),
                                      8 + when(kCheckedHeight, 9), 64};
    tiles.load_checked(tile, surface, 4, 56 + when(kCheckedColumn, 1));

    const int offset = when(kAlignment, 1) + when(kCutOff, 8) + when(kPastTheEnd, 9 * 64) +
                       when(kDivergence, item.get_local_id(0) % 2 * 8);
    tiles.load(tile, in_global(a + offset), 64 + when(kStride, 1) - when(kCutOff, 48));
    tiles.prefetch(PrefetchBlock<8, 32, CacheLevel::l1>{}, a + when(kPrefetchPastTheEnd, 9 * 64),
                   64);

    if (args.fault == kTileShape) {
      Tiles::B<bf16, 16, 8, Layout::vnni> b;
      Tiles::Sum<float, 8, 8> sum;
      tiles.fill(b, 0.f);
      tiles.fill(sum, 0.f);
      tiles.mad(sum, tile, b);
    }
  }
};

JM_EXPORT_KERNELS(RuleBreaker)
