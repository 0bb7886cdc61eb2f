#include "reference/reduce_inputs.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "reference/rounding.hpp"
#include "reference/sums.hpp"

namespace tiletune::reference {
namespace {

using Function = ReduceFunction;

enum class Pattern : uint8_t {
  nans,
  infinities,
  worst_infinity,
  negative_zero_first,
  positive_zero_first,
  all_equal,
  ascending,
  descending,
  shuffled,
  few_values,
  all_nan,
  tiny,
  count
};

/// One row of one input.
struct Row {
  const Reduce& problem;
  int64_t slot;  ///< Counts rows across all the variants of a kind.
  Dice dice;

  [[nodiscard]] int64_t length() const { return problem.length; }
  [[nodiscard]] uint64_t bits(int64_t position) const { return dice.at(position + 1); }
  /// The row's own `n`th number, below `bound`.
  [[nodiscard]] int64_t drawn(int n, int64_t bound) const { return static_cast<int64_t>(dice.fork(0).at(n) % bound); }
  /// Whether a position is among about `expected` that are spread over the row.
  [[nodiscard]] bool is_among(int64_t position, int64_t expected) const {
    return static_cast<double>(bits(position) >> 11) * 0x1p-53 * static_cast<double>(length()) <
           static_cast<double>(expected);
  }
  [[nodiscard]] float sign(int64_t position) const { return (bits(position) & 1) != 0 ? 1 : -1; }
};

/// What leaves `any` or `all` undecided, and what decides it.
float undecided(const Row& row, int64_t position) {
  return row.problem.function == Function::any ? 0 * row.sign(position) : small_integer(row.bits(position), 5);
}
float deciding(const Row& row, int64_t position) {
  return row.problem.function == Function::any ? small_integer(row.bits(position), 5) : 0 * row.sign(position);
}

float exact_value(const Row& row, int64_t position) {
  const Reduce& problem = row.problem;
  if (problem.is_one_of({Function::any, Function::all})) {
    return row.slot % 2 == 0 && row.is_among(position, 3) ? deciding(row, position) : undecided(row, position);
  }
  if (problem.function == Function::prod) {
    return row.sign(position) * (row.is_among(position, 4) ? ((row.bits(position) & 2) != 0 ? 2 : 0.5F) : 1);
  }
  if (is_selection(problem)) {
    return small_integer(row.bits(position), 200);
  }
  const int64_t pairs = cancelling_pairs(row.length());
  const int64_t partner = position - (row.length() - pairs);
  return partner >= 0 ? -small_integer(row.bits(partner), 2) : small_integer(row.bits(position), 2);
}

float uniform_value(const Row& row, int64_t position) {
  const float real = uniform_real(row.bits(position), row.problem.x.dtype);
  if (row.problem.function == Function::any) {
    return 0;  // Rows that need a full scan.
  }
  if (row.problem.function == Function::prod) {
    const float near_one =
        rounded(1 + (uniform_real(Dice(row.bits(position)).at(0), DType::f32) / 16), row.problem.x.dtype);
    return row.sign(position) * (row.is_among(position, factors_per_product) ? near_one : 1);
  }
  return real;
}

/// The ends and the middle come first. Then each side of the boundaries that tiles and splits of a power of two
/// leave at either end of a row, in turns with places drawn at random.
int64_t needle_position(const Row& row) {
  const int64_t length = row.length();
  if (row.slot < 3) {
    return std::array{length - 1, int64_t{0}, length / 2}.at(row.slot);
  }
  const int64_t tile = int64_t{1} << row.drawn(0, std::bit_width(static_cast<uint64_t>(length)));
  const std::array boundaries{tile, (length - 1) / tile * tile, row.drawn(1, length) / tile * tile};
  const int64_t beside = boundaries.at(row.drawn(2, 3)) - row.drawn(3, 2);
  return row.slot % 3 == 2 ? row.drawn(1, length) : std::clamp<int64_t>(beside, 0, length - 1);
}

float needle_value(const Row& row, int64_t position, int64_t needle) {
  const Reduce& problem = row.problem;
  const bool is_needle = position == needle;
  if (problem.is_one_of({Function::any, Function::all})) {
    return is_needle ? deciding(row, position) : undecided(row, position);
  }
  if (problem.function == Function::prod) {
    return is_needle ? -3 : 1;
  }
  if (!is_selection(problem)) {
    return is_needle ? 0x1.8p14F : 0;  // Large enough that its mean over any row is not lost in f16.
  }
  const float extreme = problem.seeks_smallest() || problem.function == Function::max_abs ? -7 : 7;
  return is_needle ? extreme : small_integer(row.bits(position), 3);
}

/// The `rank`th of `count` rising values, as many of them distinct as the type has between 2⁻¹⁰ and 2¹⁵.
float ramp(int64_t rank, int64_t count, DType type) {
  const int fraction_bits = precision_of(type) - 1;
  const int64_t levels = std::min(count, int64_t{50} << fraction_bits);
  const int64_t level =
      static_cast<int64_t>(static_cast<double>(rank) * (static_cast<double>(levels) / static_cast<double>(count))) -
      (levels / 2);
  const uint32_t bits =
      std::bit_cast<uint32_t>(0x1p-10F) + (static_cast<uint32_t>(std::abs(level)) << (23 - fraction_bits));
  return level < 0 ? -std::bit_cast<float>(bits) : std::bit_cast<float>(bits);
}

/// In terms of a search for the largest.
float pattern_value(const Row& row, int64_t position, int64_t first, int64_t second) {
  // A prime that no length is likely to be a multiple of, so that stepping by it visits every rank once.
  constexpr uint64_t shuffle_step = 1'000'003;
  const DType type = row.problem.x.dtype;
  const bool marked = position == first || position == second;
  const float ordinary = small_integer(row.bits(position), 100);
  const float zero = position == first ? 0.0F : -0.0F;
  switch (static_cast<Pattern>(row.slot % static_cast<int>(Pattern::count))) {
    case Pattern::nans:
      return marked ? std::copysign(NAN, row.sign(position)) : (row.is_among(position, 4) ? INFINITY : ordinary);
    case Pattern::infinities:
      return marked ? INFINITY : (row.is_among(position, 4) ? -INFINITY : ordinary);
    case Pattern::worst_infinity:
      return -INFINITY;
    case Pattern::negative_zero_first:
      return marked ? -zero : -std::abs(ordinary);
    case Pattern::positive_zero_first:
      return marked ? zero : -std::abs(ordinary);
    case Pattern::all_equal:
      return -3;
    case Pattern::ascending:
      return ramp(position, row.length(), type);
    case Pattern::descending:
      return ramp(row.length() - 1 - position, row.length(), type);
    case Pattern::shuffled:
      return ramp(static_cast<int64_t>(((position + first) * shuffle_step) % row.length()), row.length(), type);
    case Pattern::few_values:
      return small_integer(row.bits(position), 2);
    case Pattern::all_nan:
      return NAN;
    default:
      return marked ? (type == DType::f16 ? 0x1p-24F : 0x1p-126F) : 0 * row.sign(position);
  }
}

/// A tensor whose rows come from `make(row)`, which returns a function of the position.
template <class Make>
Tensor by_rows(const Reduce& problem, int variant, Dice dice, Make make) {
  constexpr int64_t piece = 4096;
  constexpr int64_t rows_together = 16;
  const int64_t inner = inner_size(problem);
  Tensor tensor(problem.x.elements());
#pragma omp parallel for collapse(2) if (tensor.size() > parallel_from)
  for (int64_t top = 0; top < problem.rows; top += rows_together) {
    for (int64_t start = 0; start < problem.length; start += piece) {
      for (int64_t index = top; index < std::min(top + rows_together, problem.rows); ++index) {
        const Row row{.problem = problem, .slot = (variant * problem.rows) + index, .dice = dice.fork(index)};
        const auto value = make(row);
        float* first = &tensor[(index / inner * problem.length * inner) + (index % inner)];
        for (int64_t position = start; position < std::min(start + piece, problem.length); ++position) {
          first[position * inner] = value(position);
        }
      }
    }
  }
  return tensor;
}

Tensor input_of(const Reduce& problem, const InputKind& kind, Dice dice) {
  const auto generate_rows = [&](auto make) { return by_rows(problem, kind.variant, dice, make); };
  if (kind.name == "exact") {
    return generate_rows(
        [](const Row& row) { return [&row](int64_t position) { return exact_value(row, position); }; });
  }
  if (kind.name == "needle") {
    return generate_rows([](const Row& row) {
      return [&row, needle = needle_position(row)](int64_t position) { return needle_value(row, position, needle); };
    });
  }
  if (kind.name == "special") {
    return generate_rows([](const Row& row) {
      const int64_t first = row.drawn(0, std::max<int64_t>(row.length() - 1, 1));
      const int64_t second = first + 1 + row.drawn(1, std::max<int64_t>(row.length() - first - 1, 1));
      return [&row, first, second, turned = row.problem.seeks_smallest()](int64_t position) {
        return turned ? -pattern_value(row, position, first, second) : pattern_value(row, position, first, second);
      };
    });
  }
  return generate_rows(
      [](const Row& row) { return [&row](int64_t position) { return uniform_value(row, position); }; });
}

}  // namespace

int64_t inner_size(const Reduce& problem) {
  const Extents& shape = problem.x.shape;
  return std::reduce(shape.begin() + static_cast<int64_t>(problem.axis) + 1, shape.end(), int64_t{1},
                     std::multiplies());
}

bool is_selection(const Reduce& problem) { return !problem.is_one_of({Function::sum, Function::mean, Function::prod}); }

std::vector<InputKind> reduce_kinds(const Problem& generic) {
  const Reduce problem(generic);
  std::vector<InputKind> kinds{{.name = "exact"}};
  // With few rows, it takes several launches to try enough of them.
  const auto add = [&](const char* name, int64_t rows_wanted, bool binds_vendors) {
    for (int variant = 0; variant * problem.rows < rows_wanted; ++variant) {
      kinds.push_back({.name = name, .variant = variant, .binds_vendors = binds_vendors});
    }
  };
  add("needle", std::min<int64_t>(problem.length + 2, 12), true);
  if (is_selection(problem)) {
    // Vendor libraries have rules of their own for NaN and the infinities.
    add("special", static_cast<int64_t>(Pattern::count), false);
  }
  kinds.push_back({.name = "uniform"});
  return kinds;
}

std::vector<Tensor> reduce_inputs(const Problem& generic, const InputKind& kind, Dice dice) {
  std::vector<Tensor> inputs;
  inputs.push_back(input_of(Reduce(generic), kind, dice));
  return inputs;
}

}  // namespace tiletune::reference
