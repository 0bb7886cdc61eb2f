#include "reference/conv.hpp"

#include <algorithm>
#include <cmath>

#include "reference/sums.hpp"
#include "reference/windows.hpp"

namespace tiletune::reference {
namespace {

/// The most terms in one sum.
int64_t terms_of(const Conv& problem) {
  if (problem.pass == Pass::wgrad) {
    return problem.output_pixels();
  }
  return problem.taps() * (problem.pass == Pass::fwd ? problem.group_inputs : problem.group_outputs);
}

bool must_expose_tf32(const Problem& problem) {
  return problem.dtype == DType::f32 && problem.operands.back().dtype == DType::f32;
}

/// Two wide values that met would not multiply exactly, so each factor has them in an input of its own.
std::vector<InputKind> kinds(const Problem& problem) {
  std::vector<InputKind> all{{.name = "exact"}, {.name = "uniform"}};
  if (must_expose_tf32(problem)) {
    all.insert(all.begin() + 1, {.name = "exact", .variant = 1});
  }
  return all;
}

/// Gives each sum a few factors of 12 or 13 significant bits, which TF32 cannot hold.
void scatter_wide_values(Tensor& tensor, int64_t terms, Dice dice) {
  for (int64_t index = 0; index < tensor.size(); index += dice.between(1, std::max<int64_t>(terms, 2))) {
    tensor[index] = std::copysign(static_cast<float>(dice.between(2048, 8191) | 1), tensor[index]);
  }
}

/// Makes the last images of a weight gradient cancel the first ones, all but a few pixels.
void cancel_images(const Conv& problem, Tensor& x, Tensor& y) {
  const int64_t x_part = x.size() / problem.batch * (problem.batch / 2);
  const int64_t y_part = y.size() / problem.batch * (problem.batch / 2);
  const int64_t spared = std::min(y_part, 128 * problem.y.shape.back());
  std::copy_n(x.data(), x_part, x.data() + x.size() - x_part);
  std::transform(y.data() + spared, y.data() + y_part, y.data() + y.size() - y_part + spared, std::negate());
}

std::vector<Tensor> inputs(const Problem& generic, const InputKind& kind, Dice dice) {
  const Conv problem(generic);
  const int64_t terms = terms_of(problem);
  std::vector<Tensor> tensors =
      dense_inputs(generic, kind, largest_exact_factor(terms, generic.operands.back().dtype), dice);
  if (kind.name != "exact") {
    return tensors;
  }
  if (must_expose_tf32(generic) && !generic.operands[kind.variant].may_overlap()) {
    scatter_wide_values(tensors[kind.variant], terms, dice.fork(tensors.size()));
  }
  if (problem.pass == Pass::wgrad && problem.w.dtype != DType::f32 && cancelling_pairs(terms) > 0) {
    cancel_images(problem, tensors[0], tensors[1]);
  }
  return tensors;
}

std::vector<Expected> compute(const Problem& generic, const InputKind& kind, const std::vector<Tensor>& inputs) {
  const Conv problem(generic);
  const int64_t count = generic.operands.back().elements();
  std::vector<Expected> outputs(1);
  outputs.front() = {.values = Tensor(count),
                     .magnitudes = Tensor(count),
                     .allowance = sum_allowance(terms_of(problem), count, generic.dtype, kind.name == "exact")};
  walk_windows(problem, inputs, outputs.front());
  return outputs;
}

}  // namespace

Reference conv() { return {.kinds = kinds, .inputs = inputs, .compute = compute}; }

}  // namespace tiletune::reference
