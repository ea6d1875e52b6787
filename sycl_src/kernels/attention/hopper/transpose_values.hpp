// Transposes FP8 values so that keys run along their rows, the only way that wgmma reads 8-bit operands.
//
// The keys are put in the order in which a lane holds their weights, so no weight changes lanes.
// Rows of ones follow, with which the same product sums the weights as they were rounded. A step's
// values are one run of bytes, already swizzled, with zeros beyond the last key.
#pragma once

#include "core/entry.hpp"
#include "kernels/attention/hopper/config.hpp"
#include "kernels/attention/nvidia/softmax.hpp"

namespace jm::attention::hopper {

// A work-group fills a panel, and a work-item transposes sixteen keys by four columns.
template <int head_size>
struct TransposeValues {
  using Bytes = Vector<std::uint8_t, 4>;
  using Word = Vector<std::uint8_t, 16>;
  static constexpr int kAcross = head_size / 4, kRowWords = 8, kKeys = 128;
  static constexpr std::uint8_t kOne = 0x38;  // in e4m3

  struct Args {
    const Bytes* values;
    Word* target;
    int keys;
    unsigned panels;  // of a head
  };
  static constexpr auto properties = syclex::properties{};

  static Launch of(const attention::Args& all, unsigned panels, void* target) {
    return launch<TransposeValues>(
        {static_cast<const Bytes*>(all.v), static_cast<Word*>(target), int(all.keys), panels},
        {all.matrices * panels, kAcross * kRowWords});
  }

  JM_INLINE static void run(const Args& args, Item item, std::byte*) {
    const unsigned block = item.get_group(0), id = item.get_local_id(0);
    const unsigned across = id % kAcross, word = id / kAcross;
    const int first_key = block % args.panels * kKeys + word * 16;
    const Bytes* source = in_global(args.values).get_raw() +
                          (Index{block / args.panels} * args.keys + first_key) * kAcross + across;
    Word* target = in_global(args.target).get_raw() + Index{block} * (head_size + 8) * kRowWords;
    StartsEarly::wait_for_launch_ahead();

    Bytes read[16];
    for_each<16>([&](int key) JM_LAMBDA {
      read[key] = first_key + key < args.keys ? source[key * kAcross] : Bytes(0);
    });
    for_each<4>([&](int column) JM_LAMBDA {
      Word transposed;
      for_each<16>([&](int place)
                       JM_LAMBDA { transposed[place] = read[nvidia::key_at(place)][column]; });
      const unsigned row = 4 * across + column;
      target[row * kRowWords + (word ^ row % 8)] = transposed;
    });
    if (id < 8 * kRowWords) target[head_size * kRowWords + id] = Word(kOne);
  }
};

}  // namespace jm::attention::hopper
