#include "catalogue/random_problems.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "catalogue/errors.hpp"
#include "catalogue/operation.hpp"

namespace tiletune {
namespace {

/// The operand's own order of axes or a shuffled one, with gaps here and there, and for inputs a broadcast.
Extents odd_strides(const Operand& operand, Dice& dice) {
  std::vector<size_t> order(operand.shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t axis) { return operand.strides[axis]; });
  if (dice.one_in(3)) {
    std::swap(order.front(), order[dice.between(0, std::ssize(order) - 1)]);
  }
  Extents strides(order.size());
  int64_t stride = dice.one_in(4) ? dice.between(2, 3) : 1;
  for (const size_t axis : order) {
    strides[axis] = !operand.written && dice.one_in(10) ? 0 : stride;
    stride = (stride * operand.shape[axis]) + dice.pick(std::array{0, 0, 1, 2, 3, 8});
  }
  return strides;
}

void disturb_layout(const Problem& packed, Fields& fields, Dice& dice) {
  fields.set("row_align", dice.pick(std::array<int64_t, 4>{1, 2, 8, 8}));
  for (const Operand& operand : packed.operands) {
    if (dice.one_in(3)) {
      fields.set("strides." + operand.name, odd_strides(operand, dice));
    }
    if (dice.one_in(4)) {
      fields.set("offset." + operand.name, dice.pick(std::array<int64_t, 5>{1, 2, 3, 4, 8}));
    }
  }
}

std::vector<int64_t> smaller_numbers(int64_t number) {
  std::vector<int64_t> smaller{1, number / 2, number * 3 / 4, number * 7 / 8, number - 1};
  std::erase_if(smaller, [&](int64_t each) { return each >= number || each < 0; });
  return smaller;
}

std::vector<Value> smaller_values(const Value& value) {
  std::vector<Value> values;
  if (const auto* number = std::get_if<int64_t>(&value)) {
    std::ranges::copy(smaller_numbers(*number), std::back_inserter(values));
  } else if (const auto* numbers = std::get_if<Extents>(&value)) {
    for (size_t i = 0; i < numbers->size(); ++i) {
      for (const int64_t smaller : smaller_numbers((*numbers)[i])) {
        std::get<Extents>(values.emplace_back(*numbers))[i] = smaller;
      }
    }
  }
  return values;
}

}  // namespace

Problem random_problem(const Operation& operation, Dice& dice) {
  while (true) {
    Fields fields = operation.draw(dice);
    fields.set("dtype", dice.pick(operation.dtypes));
    if (dice.one_in(5)) {
      fields.set("out_dtype", dice.pick(operation.dtypes));
    }
    std::optional<Problem> problem = problem_if_valid(operation.name, fields);
    if (problem && dice.one_in(2)) {
      disturb_layout(*problem, fields, dice);
      problem = problem_if_valid(operation.name, fields);
    }
    if (problem) {
      return *std::move(problem);
    }
  }
}

std::vector<Problem> simpler_problems(const Problem& problem) {
  std::vector<Problem> simpler;
  const auto offer = [&](const Fields& fields) {
    std::optional<Problem> offered = problem_if_valid(problem.op, fields);
    if (offered && offered->line != problem.line && std::ranges::count(simpler, offered->line, &Problem::line) == 0) {
      simpler.push_back(*std::move(offered));
    }
  };
  for (const Field& field : problem.fields) {
    Fields fields = problem.fields;
    fields.erase(field.name);
    if (field.name != "dtype") {
      offer(fields);
    }
  }
  for (const Field& field : problem.fields) {
    if (!field.name.starts_with("strides.")) {
      for (Value& value : smaller_values(field.value)) {
        Fields fields = problem.fields;
        fields.set(field.name, std::move(value));
        offer(fields);
      }
    }
  }
  return simpler;
}

}  // namespace tiletune
