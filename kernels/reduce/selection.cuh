#pragma once

#include "kernels/arch/cube.cuh"
#include "kernels/arch/lanes.cuh"

// Radix selection of ranks by a whole cube, written as phases so that the CPU runs it too.
namespace tiletune::reduce {

/// Lives in shared memory. An `Items` is a function that calls its argument on each of one unit's ranks:
/// `items(unit, visit)`. It may stop once `visit` returns false.
class Selector {
 public:
  static constexpr int digit_bits = 11;
  static constexpr int bins = 1 << digit_bits;
  static constexpr int sections = 64;
  static constexpr int section_bins = bins / sections;

  /// Puts the ranks from `bar` up into `chosen`, in no order, as far as they fit. Returns how many there are,
  /// or if they do not fit, some number above the capacity.
  template <class Items>
  TILETUNE_DEVICE u32 collect(Items items, u64 bar, u64* chosen, u32 capacity) {
    arch::sync_cube();
    by_first_unit([&] { count_ = 0; });
    arch::sync_cube();
    arch::units([&](int unit) {
      items(unit, [&](u64 rank) {
        const u32 slot = rank >= bar ? arch::atomic_increment(&count_) : 0;
        if (rank >= bar && slot < capacity) {
          chosen[slot] = rank;
        }
        return slot < capacity;
      });
    });
    arch::sync_cube();
    return count_;
  }

  /// A bar that at least `k` ranks and at most `capacity` reach. Each pass fixes one more of its digits.
  template <class Items>
  TILETUNE_DEVICE u64 find_bar(Items items, u32 k, u32 capacity) {
    u64 bar = 0;
    u32 above = 0;
    for (int fixed = 0; fixed < 64; fixed += digit_bits) {
      count_digits(items, bar, fixed);
      find_digit(k - above);
      above += above_digit_;
      bar |= (u64{digit_} << (64 - digit_bits)) >> fixed;
      if (above + at_digit_ <= capacity) {
        break;
      }
    }
    return bar;
  }

 private:
  template <class Body>
  TILETUNE_DEVICE static void by_first_unit(Body body) {
    arch::units([&](int unit) {
      if (unit == 0) {
        body();
      }
    });
  }

  /// Counts the next digit of the ranks that agree with the `fixed` leading bits of the bar.
  template <class Items>
  TILETUNE_DEVICE void count_digits(Items items, u64 bar, int fixed) {
    arch::for_each_index(bins, [&](Index bin) { histogram_[bin] = 0; });
    arch::sync_cube();
    const u64 mask = ~(~u64{0} >> fixed);
    arch::units([&](int unit) {
      items(unit, [&](u64 rank) {
        if ((rank & mask) == bar) {
          arch::atomic_increment(&histogram_[(rank << fixed) >> (64 - digit_bits)]);
        }
        return true;
      });
    });
    arch::sync_cube();
  }

  /// Finds the bin of the `wanted`th largest.
  TILETUNE_DEVICE void find_digit(u32 wanted) {
    arch::for_each_index(sections, [&](Index section) {
      u32 sum = 0;
      for (int i = 0; i < section_bins; ++i) {
        // On a GPU each unit starts in another bank.
        sum += histogram_[(section * section_bins) + (simd ? i : (section + i) % section_bins)];
      }
      section_sums_[section] = sum;
    });
    arch::sync_cube();
    arch::for_each_index(sections, [&](Index section) {
      if (section_sums_[section] == 0) {
        return;
      }
      u32 above = 0;
      for (int other = 0; other < sections; ++other) {
        above += other > section ? section_sums_[other] : 0;
      }
      for (int i = section_bins - 1; above < wanted && i >= 0; --i) {
        const auto bin = static_cast<u32>((section * section_bins) + i);
        if (above + histogram_[bin] >= wanted) {
          digit_ = bin;
          above_digit_ = above;
          at_digit_ = histogram_[bin];
        }
        above += histogram_[bin];
      }
    });
    arch::sync_cube();
  }

  u32 histogram_[bins];
  u32 section_sums_[sections];
  u32 count_;
  u32 digit_;
  u32 above_digit_;
  u32 at_digit_;
};

}  // namespace tiletune::reduce
