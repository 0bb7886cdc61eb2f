#include "reference/interpolate.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "catalogue/interpolate.hpp"
#include "reference/sums.hpp"

namespace tiletune::reference {
namespace {

using Mode = InterpolateMode;

struct Tap {
  int64_t index;
  double weight;
  /// What the tap counts for in the bound. A weight near zero has the absolute error of a large one.
  double heft;
};

/// A sparse matrix: for each position that is written along an axis, the positions that are read.
using Resampling = std::vector<std::vector<Tap>>;

double sinc(double x) {
  if (x == std::round(x)) {
    return x == 0 ? 1 : 0;
  }
  return std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
}

double filter(Mode mode, double d) {
  constexpr double a = -0.75;
  switch (mode) {
    case Mode::bilinear:
      return 1 - d;
    case Mode::bicubic:
      return d <= 1 ? ((a + 2) * d * d * d) - ((a + 3) * d * d) + 1 : a * ((d * d * d) - (5 * d * d) + (8 * d) - 4);
    default:
      return sinc(d) * sinc(d / 3);
  }
}

std::vector<Tap> taps_of_output(const Interpolate& problem, int64_t o, int64_t inputs, int64_t outputs) {
  if (problem.taps() == 1) {
    const int64_t index = problem.mode == Mode::nearest ? o * inputs / outputs : ((2 * o) + 1) * inputs / (2 * outputs);
    return {{.index = index, .weight = 1, .heft = 1}};
  }
  // In units of which a pixel has a whole number, the sample's position is whole too.
  const int64_t pixel = problem.align_corners ? std::max<int64_t>(outputs - 1, 1) : 2 * outputs;
  const int64_t sample = problem.align_corners ? o * (inputs - 1) : (((2 * o) + 1) * inputs) - outputs;
  const int radius = problem.taps() / 2;
  std::vector<Tap> taps;
  double total = 0;
  for (int64_t i = (sample / pixel) - radius; i <= (sample / pixel) + radius; ++i) {
    const int64_t distance = std::abs((i * pixel) - sample);
    const int64_t inside = std::clamp<int64_t>(i, 0, inputs - 1);
    if (distance <= radius * pixel && (inside == i || problem.mode != Mode::lanczos3)) {
      taps.push_back({.index = inside,
                      .weight = filter(problem.mode, static_cast<double>(distance) / static_cast<double>(pixel))});
      total += taps.back().weight;
    }
  }
  for (Tap& tap : taps) {
    tap.weight /= problem.mode == Mode::lanczos3 ? total : 1;
    tap.heft = std::max(std::abs(tap.weight), 1.0 / problem.taps());
  }
  return taps;
}

/// The gradient's matrix is the forward one, transposed.
Resampling resampling(const Interpolate& problem, int axis) {
  Resampling matrix(problem.target.shape[axis]);
  for (int64_t o = 0; o < problem.y.shape[axis]; ++o) {
    for (Tap tap : taps_of_output(problem, o, problem.x.shape[axis], problem.y.shape[axis])) {
      matrix[problem.is_gradient ? std::exchange(tap.index, o) : o].push_back(tap);
    }
  }
  return matrix;
}

int64_t most_taps(const Resampling& matrix) {
  return std::ssize(*std::ranges::max_element(matrix, {}, &std::vector<Tap>::size));
}

/// A run of sums, each with the magnitude of its terms.
struct Sums {
  explicit Sums(int64_t size) : values(size), magnitudes(size) {}

  void clear() {
    std::ranges::fill(values, 0);
    std::ranges::fill(magnitudes, 0);
  }

  template <class T>
  void add(const Tap& tap, const T* its_values, const T* its_magnitudes) {
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] += tap.weight == 0 ? 0 : tap.weight * its_values[i];
      magnitudes[i] += tap.heft * std::abs(its_magnitudes[i]);
    }
  }

  std::vector<double> values;
  std::vector<double> magnitudes;
};

void resample(const Interpolate& problem, const Resampling& rows, const Resampling& columns, const Tensor& source,
              Expected& target) {
  const int64_t channels = problem.channels;
  const int64_t source_row = problem.source.shape[2] * channels;
#pragma omp parallel if (source.size() + target.values.size() > parallel_from)
  {
    Sums blend(source_row);
    Sums pixel(channels);
#pragma omp for
    for (int64_t row = 0; row < problem.batch * std::ssize(rows); ++row) {
      const float* image = source.data() + (row / std::ssize(rows) * problem.source.shape[1] * source_row);
      blend.clear();
      for (const Tap& tap : rows[row % std::ssize(rows)]) {
        blend.add(tap, image + (tap.index * source_row), image + (tap.index * source_row));
      }
      int64_t at = row * std::ssize(columns) * channels;
      for (const std::vector<Tap>& taps : columns) {
        pixel.clear();
        for (const Tap& tap : taps) {
          pixel.add(tap, &blend.values[tap.index * channels], &blend.magnitudes[tap.index * channels]);
        }
        for (int64_t channel = 0; channel < channels; ++channel, ++at) {
          target.values[at] = static_cast<float>(pixel.values[channel]);
          target.magnitudes[at] = static_cast<float>(pixel.magnitudes[channel]);
        }
      }
    }
  }
}

bool only_selects(const Interpolate& problem) { return problem.taps() == 1 && !problem.is_gradient; }

/// A filter rounds on any input, so whole numbers would show nothing that reals do not. Nor is it defined what
/// its zero weights make of an infinity.
std::vector<InputKind> kinds(const Problem& generic) {
  const Interpolate problem(generic);
  std::vector<InputKind> all;
  if (problem.taps() == 1) {
    all.push_back({.name = "special", .binds_vendors = false});
  }
  if (problem.taps() == 1 && problem.is_gradient) {
    all.push_back({.name = "exact"});
  }
  all.push_back({.name = "uniform"});
  return all;
}

std::vector<Tensor> inputs(const Problem& generic, const InputKind& kind, Dice dice) {
  const Interpolate problem(generic);
  const int64_t terms = problem.y.elements() / problem.x.elements();
  std::vector<Tensor> tensors = dense_inputs(generic, kind, largest_exact_factor(terms, problem.target.dtype), dice);
  if (kind.name == "special") {
    for (int64_t index = 0; index < tensors[0].size(); index += dice.between(1, 15)) {
      tensors[0][index] = dice.pick(std::array{NAN, INFINITY, -INFINITY});
    }
  }
  return tensors;
}

std::vector<Expected> compute(const Problem& generic, const InputKind& kind, const std::vector<Tensor>& inputs) {
  const Interpolate problem(generic);
  const Resampling rows = resampling(problem, 1);
  const Resampling columns = resampling(problem, 2);
  const bool exact = only_selects(problem) || (problem.taps() == 1 && kind.name == "exact");
  std::vector<Expected> outputs(1);
  outputs.front() = {.values = Tensor(problem.target.elements()),
                     .magnitudes = Tensor(problem.target.elements()),
                     .allowance = sum_allowance(most_taps(rows) * most_taps(columns), problem.target.elements(),
                                                generic.dtype, exact)};
  if (problem.taps() > 1) {
    // Libraries work out positions in f32, so each weight is off by a few roundings of a number as large as the extent.
    outputs.front().allowance.approximate +=
        static_cast<float>(4 * (problem.x.shape[1] + problem.x.shape[2]) * problem.taps());
  }
  resample(problem, rows, columns, inputs.front(), outputs.front());
  return outputs;
}

}  // namespace

Reference interpolate() { return {.kinds = kinds, .inputs = inputs, .compute = compute}; }

}  // namespace tiletune::reference
