#include "reference/reduce.hpp"

#include <bit>
#include <cmath>
#include <optional>

#include "reference/reduce_inputs.hpp"
#include "reference/sums.hpp"

namespace tiletune::reference {
namespace {

using Function = ReduceFunction;

/// The elements along the axis, and where their results go.
struct Row {
  const float* first;
  int64_t length;
  int64_t step;
  int64_t output;

  float operator[](int64_t position) const { return first[position * step]; }
};

struct Element {
  float value;
  int64_t position;
};

/// The order of a selection: NaN first, then by value with -0 equal to +0, and ties by position.
struct Ranking {
  bool smallest_first;

  bool operator()(const Element& a, const Element& b) const {
    if (std::isnan(a.value) != std::isnan(b.value)) {
      return std::isnan(a.value);
    }
    if (std::isnan(a.value) || a.value == b.value) {
      return a.position < b.position;
    }
    return smallest_first ? a.value < b.value : a.value > b.value;
  }
};

/// The first k in order. Only those that beat the kth so far are kept, and they are thinned out now and then.
void select(const Reduce& problem, const Row& row, std::vector<Element>& best) {
  const Ranking ranking{.smallest_first = problem.seeks_smallest()};
  const auto thin_out = [&] {
    std::nth_element(best.begin(), best.begin() + problem.k - 1, best.end(), ranking);
    best.resize(problem.k);
  };
  best.clear();
  std::optional<Element> bar;
  for (int64_t position = 0; position < row.length; ++position) {
    const Element element{.value = problem.function == Function::max_abs ? std::abs(row[position]) : row[position],
                          .position = position};
    if (!bar || ranking(element, *bar)) {
      best.push_back(element);
      if (std::ssize(best) == 2 * problem.k) {
        thin_out();
        bar = best.back();
      }
    }
  }
  thin_out();
  std::ranges::sort(best, ranking);
}

void accumulate(const Reduce& problem, const Row& row, Expected& y) {
  const bool is_product = problem.function == Function::prod;
  double total = is_product ? 1 : 0;
  double magnitude = 0;
  for (int64_t position = 0; position < row.length; ++position) {
    total = is_product ? total * row[position] : total + row[position];
    magnitude += std::abs(row[position]);
  }
  const double divisor = problem.function == Function::mean ? static_cast<double>(row.length) : 1;
  y.values[row.output] = static_cast<float>(total / divisor);
  y.magnitudes[row.output] = static_cast<float>(is_product ? std::abs(total) : magnitude / divisor);
}

float decide(const Reduce& problem, const Row& row) {
  int64_t zeros = 0;
  for (int64_t position = 0; position < row.length; ++position) {
    zeros += row[position] == 0 ? 1 : 0;
  }
  return (problem.function == Function::any ? zeros < row.length : zeros == 0) ? 1 : 0;
}

Allowance allowance_for(const Reduce& problem, const InputKind& kind) {
  if (is_selection(problem)) {
    return {};
  }
  const bool rounds = kind.name == "uniform" || problem.function == Function::mean;
  Allowance allowance = sum_allowance(problem.length, problem.rows, problem.x.dtype, !rounds);
  if (problem.function == Function::prod) {
    // Each factor that is not ±1 can round the product once.
    const float roundings = 16 + static_cast<float>(std::min(problem.length, 2 * factors_per_product));
    allowance = {.fma = rounds ? roundings : 0,
                 .approximate = roundings * std::ldexp(1.0F, 24 - precision_of(problem.x.dtype)) / 16};
    allowance.approximate = std::max(allowance.approximate, roundings);
  }
  allowance.tensor_core = allowance.fma;
  return allowance;
}

void reduce_row(const Reduce& problem, const Row& row, std::vector<Expected>& outputs) {
  thread_local std::vector<Element> best;
  if (!is_selection(problem)) {
    accumulate(problem, row, outputs.front());
    return;
  }
  if (problem.is_one_of({Function::any, Function::all})) {
    outputs.front().values[row.output] = decide(problem, row);
    return;
  }
  select(problem, row, best);
  for (int64_t rank = 0; rank < problem.k; ++rank) {
    const int64_t at = row.output + (rank * row.step);
    if (problem.values != nullptr) {
      outputs.front().values[at] = best[rank].value;
    }
    if (problem.indices != nullptr) {
      outputs.back().values[at] = std::bit_cast<float>(static_cast<uint32_t>(best[rank].position));
    }
  }
}

std::vector<Expected> compute(const Problem& generic, const InputKind& kind, const std::vector<Tensor>& inputs) {
  const Reduce problem(generic);
  const int64_t count = problem.rows * problem.k;
  std::vector<Expected> outputs;
  if (problem.values != nullptr) {
    outputs.push_back({.values = Tensor(count),
                       .magnitudes = Tensor(is_selection(problem) ? 0 : count),
                       .allowance = allowance_for(problem, kind)});
  }
  if (problem.indices != nullptr) {
    outputs.push_back({.values = Tensor(count), .allowance = {.indexed_axis = static_cast<int>(problem.axis)}});
  }
  const int64_t inner = inner_size(problem);
#pragma omp parallel for if (problem.x.elements() > parallel_from)
  for (int64_t index = 0; index < problem.rows; ++index) {
    const int64_t outer = index / inner;
    reduce_row(problem,
               {.first = inputs.front().data() + (outer * problem.length * inner) + (index % inner),
                .length = problem.length,
                .step = inner,
                .output = (outer * problem.k * inner) + (index % inner)},
               outputs);
  }
  return outputs;
}

}  // namespace

Reference reduce() { return {.kinds = reduce_kinds, .inputs = reduce_inputs, .compute = compute}; }

}  // namespace tiletune::reference
