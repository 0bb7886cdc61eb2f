#pragma once

#include <algorithm>
#include <array>

#include "catalogue/operation.hpp"
#include "catalogue/problem.hpp"

namespace tiletune {

Operation reduce_operation();

enum class ReduceFunction : uint8_t { sum, mean, prod, min, max, max_abs, argmax, argmin, topk, argtopk, any, all };

constexpr std::array<std::string_view, 12> reduce_function_names{
    "sum", "mean", "prod", "min", "max", "max_abs", "argmax", "argmin", "topk", "argtopk", "any", "all"};

/// A view of a reduce problem. A row is the elements along the axis that make one output, or k of them.
struct Reduce {
  explicit Reduce(const Problem& problem)
      : function(static_cast<ReduceFunction>(std::ranges::find(reduce_function_names, problem.fields.word("fn")) -
                                             reduce_function_names.begin())),
        x(problem.operands.front()),
        values(problem.operands[1].dtype == DType::u32 ? nullptr : &problem.operands[1]),
        indices(problem.operands.back().dtype == DType::u32 ? &problem.operands.back() : nullptr),
        axis(problem.fields.number("axis")),
        length(x.shape[axis]),
        rows(x.elements() / length),
        k(problem.operands[1].shape[axis]) {}

  [[nodiscard]] bool is_one_of(std::initializer_list<ReduceFunction> functions) const {
    return std::ranges::count(functions, function) > 0;
  }
  [[nodiscard]] bool is_top_k() const { return is_one_of({ReduceFunction::topk, ReduceFunction::argtopk}); }
  [[nodiscard]] bool seeks_smallest() const { return is_one_of({ReduceFunction::min, ReduceFunction::argmin}); }

  ReduceFunction function;
  const Operand& x;
  const Operand* values;   ///< Absent in the arg forms.
  const Operand* indices;  ///< `y` in the arg forms, and `indices` in the fused ones.
  size_t axis;
  int64_t length;
  int64_t rows;
  int64_t k;  ///< 1 except for top-k.
};

}  // namespace tiletune
