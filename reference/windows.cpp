#include "reference/windows.hpp"

#include <algorithm>
#include <cmath>

namespace tiletune::reference {
namespace {

/// Sums in f64, each with its Σ|terms|.
struct Sums {
  explicit Sums(int64_t count) : values(count), magnitudes(count) {}

  /// Adds factor · row to the sums from `first` on.
  [[gnu::always_inline]] void add(int64_t first, double factor, const float* row, int64_t count) {
    double* __restrict value = values.data() + first;
    double* __restrict magnitude = magnitudes.data() + first;
    for (int64_t i = 0; i < count; ++i) {
      value[i] += factor * row[i];
      magnitude[i] += std::abs(factor * row[i]);
    }
  }

  void write(Expected& result, int64_t first) const {
    std::ranges::copy(values, result.values.data() + first);
    std::ranges::copy(magnitudes, result.magnitudes.data() + first);
  }

  std::vector<double> values;
  std::vector<double> magnitudes;
};

/// A row of outputs that one row of taps connects to a row of inputs. Rows count on across layers and images.
struct Link {
  int64_t output_row;
  int64_t tap_row;
  int64_t input_row;
};

/// The links of one row of outputs.
std::vector<Link> links_of(const Conv& problem, int64_t output_row) {
  const auto& [z, y, x] = problem.axes;
  const int64_t image = output_row / (z.output * y.output);
  std::vector<Link> links;
  for (int64_t tap_row = 0; tap_row < z.taps * y.taps; ++tap_row) {
    const int64_t layer = (output_row / y.output % z.output * z.stride) + (tap_row / y.taps * z.dilation) - z.before;
    const int64_t row = (output_row % y.output * y.stride) + (tap_row % y.taps * y.dilation) - y.before;
    if (layer >= 0 && layer < z.input && row >= 0 && row < y.input) {
      links.push_back(
          {.output_row = output_row, .tap_row = tap_row, .input_row = (((image * z.input) + layer) * y.input) + row});
    }
  }
  return links;
}

/// The operands of a pass. Where w is an input, it has the channel that is written innermost.
struct Factors {
  const float* x;
  const float* w;
  const float* y;
};

/// Adds a link's products: to its row of y, to its row of x, or to w as [tap, input in group, output].
#ifdef __x86_64__
[[gnu::target_clones("default", "avx2")]]
#endif
void add_link(const Conv& problem, const Link& link, const Factors& factors, Sums& sums) {
  const Conv::Axis& axis = problem.axes[2];
  const int64_t ins = problem.group_inputs;
  const int64_t outs = problem.group_outputs;
  const int64_t all_ins = problem.groups * ins;
  const int64_t all_outs = problem.groups * outs;
  for (int64_t pair = 0; pair < axis.output * axis.taps; ++pair) {
    const int64_t output = pair / axis.taps;
    const int64_t input = (output * axis.stride) + (pair % axis.taps * axis.dilation) - axis.before;
    const int64_t tap = (link.tap_row * axis.taps) + (pair % axis.taps);
    const int64_t x_pixel = ((link.input_row * axis.input) + input) * all_ins;
    const int64_t y_pixel = ((link.output_row * axis.output) + output) * all_outs;
    for (int64_t group = 0; input >= 0 && input < axis.input && group < problem.groups; ++group) {
      const int64_t in = group * ins;
      const int64_t out = group * outs;
      for (int64_t i = 0; problem.pass == Pass::fwd && i < ins; ++i) {
        sums.add((output * all_outs) + out, factors.x[x_pixel + in + i],
                 factors.w + (((tap * ins) + i) * all_outs) + out, outs);
      }
      for (int64_t o = 0; problem.pass == Pass::dgrad && o < outs; ++o) {
        sums.add((input * all_ins) + in, factors.y[y_pixel + out + o],
                 factors.w + ((((out + o) * problem.taps()) + tap) * ins), ins);
      }
      for (int64_t i = 0; problem.pass == Pass::wgrad && i < ins; ++i) {
        sums.add((((tap * ins) + i) * all_outs) + out, factors.x[x_pixel + in + i], factors.y + y_pixel + out, outs);
      }
    }
  }
}

int64_t output_rows(const Conv& problem) { return problem.output_pixels() / problem.axes[2].output; }

bool is_worth_threads(const Conv& problem) {
  return problem.output_pixels() > 8 * parallel_from / problem.w.elements();
}

/// Where the element of w with this logical index stands in [tap, input in group, output].
int64_t turned(const Conv& problem, int64_t index) {
  const int64_t filter = problem.taps() * problem.group_inputs;
  return (index % filter * problem.w.shape.front()) + (index / filter);
}

void forward(const Conv& problem, const std::vector<Tensor>& inputs, Expected& result) {
  Tensor weights(inputs[1].size());
  for (int64_t index = 0; index < weights.size(); ++index) {
    weights[turned(problem, index)] = inputs[1][index];
  }
  const int64_t channels = problem.y.shape.back();
  const int64_t row_size = problem.axes[2].output * channels;
#pragma omp parallel for schedule(guided) if (is_worth_threads(problem))
  for (int64_t row = 0; row < output_rows(problem); ++row) {
    Sums sums(row_size);
    for (int64_t first = 0; problem.bias != nullptr && first < row_size; first += channels) {
      sums.add(first, 1, inputs[2].data(), channels);
    }
    for (const Link& link : links_of(problem, row)) {
      add_link(problem, link, {.x = inputs[0].data(), .w = weights.data()}, sums);
    }
    sums.write(result, row * row_size);
  }
}

void data_gradient(const Conv& problem, const std::vector<Tensor>& inputs, Expected& result) {
  const int64_t row_size = problem.axes[2].input * problem.x.shape.back();
  std::vector<std::vector<Link>> by_input_row(problem.x.elements() / row_size);
  for (int64_t row = 0; row < output_rows(problem); ++row) {
    for (const Link& link : links_of(problem, row)) {
      by_input_row[link.input_row].push_back(link);
    }
  }
#pragma omp parallel for schedule(guided) if (is_worth_threads(problem))
  for (int64_t row = 0; row < std::ssize(by_input_row); ++row) {
    Sums sums(row_size);
    for (const Link& link : by_input_row[row]) {
      add_link(problem, link, {.w = inputs[1].data(), .y = inputs[0].data()}, sums);
    }
    sums.write(result, row * row_size);
  }
}

void weight_gradient(const Conv& problem, const std::vector<Tensor>& inputs, Expected& result) {
  Sums total(problem.w.elements());
#pragma omp parallel if (is_worth_threads(problem))
  {
    Sums own(problem.w.elements());
#pragma omp for
    for (int64_t row = 0; row < output_rows(problem); ++row) {
      for (const Link& link : links_of(problem, row)) {
        add_link(problem, link, {.x = inputs[0].data(), .y = inputs[1].data()}, own);
      }
    }
#pragma omp critical
    {
      std::ranges::transform(total.values, own.values, total.values.begin(), std::plus());
      std::ranges::transform(total.magnitudes, own.magnitudes, total.magnitudes.begin(), std::plus());
    }
  }
  for (int64_t index = 0; index < result.values.size(); ++index) {
    result.values[index] = static_cast<float>(total.values[turned(problem, index)]);
    result.magnitudes[index] = static_cast<float>(total.magnitudes[turned(problem, index)]);
  }
}

}  // namespace

void walk_windows(const Conv& problem, const std::vector<Tensor>& inputs, Expected& result) {
  constexpr std::array passes{forward, data_gradient, weight_gradient};
  passes.at(static_cast<size_t>(problem.pass))(problem, inputs, result);
}

}  // namespace tiletune::reference
