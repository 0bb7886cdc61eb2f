#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace tiletune {

/// SplitMix64: the same numbers from the same seed with every compiler, and any of them at once by its index.
class Dice {
 public:
  explicit constexpr Dice(uint64_t seed) : state_(seed) {}

  [[nodiscard]] constexpr uint64_t at(uint64_t index) const {
    uint64_t bits = state_ + ((index + 1) * step);
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
  }

  /// Independent dice for a part of the work.
  [[nodiscard]] constexpr Dice fork(uint64_t part) const { return Dice(at(part)); }

  constexpr int64_t between(int64_t least, int64_t most) {
    const uint64_t bits = at(0);
    state_ += step;
    return least + static_cast<int64_t>(bits % static_cast<uint64_t>(most - least + 1));
  }

  constexpr bool one_in(int64_t times) { return between(1, times) == 1; }

  template <class Range>
  auto pick(const Range& choices) {
    return *std::next(std::begin(choices), between(0, std::ssize(choices) - 1));
  }

  /// A line or tile size up to `most`, or one of its neighbours.
  int64_t awkward_extent(int64_t most) {
    int64_t size = 0;
    while (size == 0 || size > most) {
      size = pick(std::initializer_list<int64_t>{2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 192, 256, 512, 1024, 4096});
    }
    return size + between(-1, 1);
  }

 private:
  static constexpr uint64_t step = 0x9E3779B97F4A7C15;

  uint64_t state_;
};

}  // namespace tiletune
