#pragma once

#include "catalogue/operation.hpp"
#include "catalogue/problem.hpp"

namespace tiletune {

Operation matmul_operation();

/// A view of a matmul problem: c[batch, m, n] = a[batch, m, k] · b[batch, k, n] + bias[n].
struct Matmul {
  explicit Matmul(const Problem& problem)
      : a(problem.operands.front()),
        b(problem.operands[1]),
        bias(problem.fields.flag("bias") ? &problem.operands[2] : nullptr),
        c(problem.operands.back()),
        batch(a.shape[0]),
        m(a.shape[1]),
        n(b.shape[2]),
        k(a.shape[2]) {}

  const Operand& a;
  const Operand& b;
  const Operand* bias;
  const Operand& c;
  int64_t batch;
  int64_t m;
  int64_t n;
  int64_t k;
};

}  // namespace tiletune
