#include "reference/matmul.hpp"

#include <algorithm>
#include <cmath>

#include "catalogue/matmul.hpp"
#include "reference/dense_product.hpp"
#include "reference/sums.hpp"

namespace tiletune::reference {
namespace {

std::vector<InputKind> kinds(const Problem& /*problem*/) { return {{.name = "exact"}, {.name = "uniform"}}; }

void cancel_in_pairs(const Matmul& problem, Tensor& a, Tensor& b) {
  const int64_t k = problem.k;
  const int64_t n = problem.n;
  const int64_t pairs = cancelling_pairs(k);
#pragma omp parallel for if (a.size() > parallel_from)
  for (int64_t row = 0; row < problem.batch * problem.m; ++row) {
    std::copy_n(&a[row * k], pairs, &a[(row * k) + k - pairs]);
  }
#pragma omp parallel for collapse(2) if (b.size() > parallel_from)
  for (int64_t batch = 0; batch < problem.batch; ++batch) {
    for (int64_t step = 0; step < pairs; ++step) {
      float* first = &b[((batch * k) + step) * n];
      std::transform(first, first + n, first + ((k - pairs) * n), std::negate());
    }
  }
}

/// Gives each row of a and each column of b one value of 12 or 13 significant bits, which TF32 cannot hold.
/// Those of a stand at even depths and those of b at odd ones, so that no two of them meet.
void scatter_wide_values(const Matmul& problem, Tensor& a, Tensor& b, Dice dice) {
  const int64_t k = problem.k;
  const auto widen = [&](float& value) {
    value = std::copysign(static_cast<float>(dice.between(2048, 8191) | 1), value);
  };
  for (int64_t row = 0; row < problem.batch * problem.m; ++row) {
    widen(a[(row * k) + (2 * dice.between(0, (k - 1) / 2))]);
  }
  for (int64_t column = 0; k > 1 && column < problem.batch * problem.n; ++column) {
    const int64_t depth = 1 + (2 * dice.between(0, (k - 2) / 2));
    widen(b[(((column / problem.n * k) + depth) * problem.n) + (column % problem.n)]);
  }
}

std::vector<Tensor> inputs(const Problem& generic, const InputKind& kind, Dice dice) {
  const Matmul problem(generic);
  const bool exact = kind.name == "exact";
  std::vector<Tensor> tensors = dense_inputs(generic, kind, largest_exact_factor(problem.k, problem.c.dtype), dice);
  if (exact && (problem.c.dtype != DType::f32 || problem.k > (int64_t{1} << 21))) {
    cancel_in_pairs(problem, tensors[0], tensors[1]);
  }
  // A broadcast could repeat a wide value along the sum, or set two of them side by side.
  const auto repeats_values = [](const Operand& operand) {
    Operand matrix = operand;
    matrix.shape[0] = operand.strides[0] == 0 ? 1 : operand.shape[0];
    return matrix.may_overlap();
  };
  if (exact && generic.dtype == DType::f32 && problem.c.dtype == DType::f32 && !repeats_values(problem.a) &&
      !repeats_values(problem.b)) {
    scatter_wide_values(problem, tensors[0], tensors[1], dice.fork(tensors.size()));
  }
  return tensors;
}

std::vector<Expected> compute(const Problem& generic, const InputKind& kind, const std::vector<Tensor>& inputs) {
  const Matmul problem(generic);
  std::vector<Expected> outputs(1);
  Expected& c = outputs.front();
  c = {.values = Tensor(problem.c.elements()),
       .magnitudes = Tensor(problem.c.elements()),
       .allowance = sum_allowance(problem.k, problem.c.elements(), generic.dtype, kind.name == "exact")};
  multiply({.batch = problem.batch,
            .m = problem.m,
            .n = problem.n,
            .k = problem.k,
            .a = inputs[0].data(),
            .b = inputs[1].data(),
            .bias = problem.bias != nullptr ? inputs[2].data() : nullptr,
            .sums = c.values.data(),
            .magnitudes = c.magnitudes.data()});
  return outputs;
}

}  // namespace

Reference matmul() { return {.kinds = kinds, .inputs = inputs, .compute = compute}; }

}  // namespace tiletune::reference
