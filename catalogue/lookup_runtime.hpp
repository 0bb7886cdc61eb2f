#pragma once

// Which kernel to use for a problem: what `tiletune lookup` answers with an exact hit or from a bucket, or else none.
// It needs C++17, allocates nothing, and is safe to call from any thread.
//
//   tiletune::tuned::Matmul problem;
//   problem.m = problem.n = problem.k = 1000;
//   if (const auto answer = tiletune::tuned::databases[0].lookup(problem)) use(answer.strategy, answer.tiling);

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace tiletune::tuned {

// The members below are a catalogue's fields, with the same names, order and defaults.
enum class Dtype : uint8_t { f32, tf32, f16, bf16 };
enum class Pass : uint8_t { fwd, dgrad, wgrad };
enum class Layout : uint8_t { channels_last, channels_first };
enum class WeightLayout : uint8_t { ohwi, oihw, hwio };
enum class Function : uint8_t { sum, mean, prod, min, max, max_abs, argmax, argmin, topk, argtopk, any, all };
enum class Mode : uint8_t { nearest, nearest_exact, bilinear, bicubic, lanczos3 };

/// Up to eight numbers.
struct List {
  static constexpr int capacity = 8;

  List() = default;
  List(std::initializer_list<int64_t> given) {
    for (const int64_t item : given) {
      push_back(item);
    }
  }

  /// A list that has overflowed matches nothing.
  void push_back(int64_t item) { items[size++ % capacity] = item; }
  /// A single number stands for every axis.
  [[nodiscard]] int64_t on(int axis) const { return items[size == 1 ? 0 : axis % capacity]; }

  int64_t items[capacity] = {};
  int size = 0;
};

/// Set these only where `tiletune list` prints them. Such problems get exact answers alone.
struct Placement {
  List strides;
  int64_t offset = 0;
};

/// Hashes a problem twice: as it is, and with each extent rounded up to a power of two.
struct Key {
  static constexpr int most_extents = 12;

  explicit Key(std::string_view op) {
    for (const char letter : op) {
      add(letter);
    }
  }

  template <class T>
  Key& add(T value) {
    exact = mix(exact, static_cast<uint64_t>(value));
    cell = mix(cell, static_cast<uint64_t>(value));
    return *this;
  }

  Key& add_list(const List& list, int size) {
    add(list.size == 1 ? size : list.size);
    for (int axis = 0; axis < size; ++axis) {
      add(list.on(axis));
    }
    return *this;
  }

  /// The cell is that of `value / unit`.
  Key& add_extent(int64_t value, int64_t unit = 1) {
    const int64_t extent = unit > 1 ? value / unit : value;
    uint64_t ones = static_cast<uint64_t>(extent) - 1;
    for (int shift = 1; shift < 64; shift *= 2) {
      ones |= ones >> shift;
    }
    exact = mix(exact, static_cast<uint64_t>(value));
    cell = mix(cell, ones);
    extents[extent_count++ % most_extents] = extent;
    return *this;
  }

  Key& add_extents(const List& list) {
    add(list.size);
    for (int axis = 0; axis < list.size; ++axis) {
      add_extent(list.on(axis));
    }
    return *this;
  }

  Key& add_placement(const Placement& placement) {
    return add(placement.offset).add_list(placement.strides, placement.strides.size);
  }

  static constexpr uint64_t mix(uint64_t state, uint64_t word) {
    state = (state ^ word) * 0x9E3779B97F4A7C15;
    return state ^ (state >> 29);
  }

  uint64_t exact = 1;
  uint64_t cell = 2;
  int64_t extents[most_extents] = {};
  int extent_count = 0;
};

struct Matmul {
  Dtype dtype = Dtype::f32;
  std::optional<Dtype> out_dtype;
  int64_t batch = 1;
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  bool trans_a = false;
  bool trans_b = false;
  bool bias = false;
  int64_t row_align = 1;
  Placement a, b, bias_vector, c;

  [[nodiscard]] Key key() const {
    Key key("matmul");
    key.add(dtype).add(out_dtype.value_or(dtype)).add_extent(batch).add_extent(m).add_extent(n).add_extent(k);
    key.add(trans_a).add(trans_b).add(bias).add(row_align);
    return key.add_placement(a).add_placement(b).add_placement(bias_vector).add_placement(c);
  }
};

struct Conv {
  Dtype dtype = Dtype::f32;
  std::optional<Dtype> out_dtype;
  Pass pass = Pass::fwd;
  int64_t batch = 1;
  List input;
  int64_t in_channels = 0;
  int64_t out_channels = 0;
  List kernel;
  int64_t groups = 1;
  List stride{1};
  List dilation{1};
  List padding{0};
  List padding_after;  ///< Where it differs from `padding`.
  bool bias = false;
  Layout layout = Layout::channels_last;
  std::optional<WeightLayout> weight_layout;
  int64_t row_align = 1;
  Placement x, w, bias_vector, y;

  [[nodiscard]] Key key() const {
    const int rank = input.size;
    Key key("conv");
    key.add(dtype).add(out_dtype.value_or(dtype)).add(pass).add_extent(batch).add_extents(input);
    key.add_extent(in_channels, groups).add_extent(out_channels, groups).add_list(kernel, rank).add_extent(groups);
    key.add_list(stride, rank).add_list(dilation, rank);
    key.add_list(padding, rank).add_list(padding_after.size > 0 ? padding_after : padding, rank).add(bias).add(layout);
    key.add(weight_layout.value_or(layout == Layout::channels_last ? WeightLayout::ohwi : WeightLayout::oihw));
    return key.add(row_align).add_placement(x).add_placement(w).add_placement(bias_vector).add_placement(y);
  }
};

struct Reduce {
  Dtype dtype = Dtype::f32;
  std::optional<Dtype> out_dtype;
  Function fn = Function::sum;
  List shape;
  int64_t axis = 0;
  int64_t k = 0;  ///< For top-k alone.
  bool with_indices = false;
  int64_t row_align = 1;
  Placement x, y, indices;

  [[nodiscard]] Key key() const {
    Key key("reduce");
    key.add(dtype).add(out_dtype.value_or(dtype)).add(fn).add_extents(shape).add(axis < 0 ? axis + shape.size : axis);
    return key.add_extent(k).add(with_indices).add(row_align).add_placement(x).add_placement(y).add_placement(indices);
  }
};

struct Interpolate {
  Dtype dtype = Dtype::f32;
  std::optional<Dtype> out_dtype;
  Pass pass = Pass::fwd;
  Mode mode = Mode::nearest;
  bool align_corners = false;
  int64_t batch = 1;
  List input;
  List output;
  int64_t channels = 0;
  Layout layout = Layout::channels_last;
  int64_t row_align = 1;
  Placement x, y;

  [[nodiscard]] Key key() const {
    Key key("interpolate");
    key.add(dtype).add(out_dtype.value_or(dtype)).add(pass).add(mode).add(align_corners && mode >= Mode::bilinear);
    key.add_extent(batch).add_extents(input).add_extents(output).add_extent(channels).add(layout);
    return key.add(row_align).add_placement(x).add_placement(y);
  }
};

enum class Match : uint8_t { none, exact, bucket };

/// Only an exact answer has been validated on this very problem.
struct Answer {
  Match match = Match::none;
  const char* strategy = nullptr;
  const char* tiling = nullptr;

  explicit operator bool() const { return match != Match::none; }
};

struct Choice {
  const char* strategy;
  const char* tiling;
};

/// What a choice asks of one extent. Outside the range nothing is known, and off the multiples the choice cannot run.
struct Bound {
  int extent;
  int64_t least;
  int64_t most;
  int64_t multiple;
};

struct Rule {
  uint32_t choice;
  uint32_t first_bound;
  uint32_t bound_count;
};

/// A problem with its choice in `first`, or a cell with its rules.
struct Slot {
  uint64_t hash;
  uint32_t first;
  uint32_t rule_count;
};

/// The answers for one device.
struct Database {
  template <class Problem>
  [[nodiscard]] Answer lookup(const Problem& problem) const {
    return answer(problem.key());
  }

  [[nodiscard]] Answer answer(const Key& key) const {
    if (const Slot& hit = slot_for(key.exact); hit.hash != 0) {
      return {Match::exact, choices[hit.first].strategy, choices[hit.first].tiling};
    }
    const Slot& cell = slot_for(key.cell);
    for (const Rule* rule = rules + cell.first; rule != rules + cell.first + cell.rule_count; ++rule) {
      bool divides = true;
      for (uint32_t index = 0; index < rule->bound_count; ++index) {
        const Bound& bound = bounds[rule->first_bound + index];
        const int64_t extent = key.extents[bound.extent];
        if (extent < bound.least || extent > bound.most) {
          return {};
        }
        divides = divides && extent % bound.multiple == 0;
      }
      if (divides) {
        return {Match::bucket, choices[rule->choice].strategy, choices[rule->choice].tiling};
      }
    }
    return {};
  }

  /// The slot with this hash, or the empty one where it would be.
  [[nodiscard]] const Slot& slot_for(uint64_t hash) const {
    size_t index = hash & (slot_count - 1);
    while (slots[index].hash != 0 && slots[index].hash != hash) {
      index = (index + 1) & (slot_count - 1);
    }
    return slots[index];
  }

  const char* device;  ///< As cudaDeviceProp::name or /proc/cpuinfo gives it.
  const Choice* choices;
  const Slot* slots;
  size_t slot_count;  ///< A power of two.
  const Rule* rules;
  const Bound* bounds;
};

}  // namespace tiletune::tuned
