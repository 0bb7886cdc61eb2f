#include "catalogue/key.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "catalogue/operation.hpp"

namespace tiletune {
namespace {

// The widest access that any kernel makes on a GPU.
constexpr int64_t line_bytes = 16;

Value anchored(const FieldRule& rule, Value value, const Fields& fields) {
  if (auto* extents = std::get_if<Extents>(&value)) {
    std::ranges::for_each(*extents, [&](int64_t& extent) { extent = anchor(extent, rule.anchor_cap); });
    return value;
  }
  return anchor(std::get<int64_t>(value) / rule.unit_in(fields), rule.anchor_cap);
}

/// The axes from the slowest to the fastest, then whether the fastest has steps, and what all others are aligned to.
std::string stride_class(const Operand& operand) {
  std::vector<size_t> axes;
  std::string broadcast;
  for (size_t axis = 0; axis < operand.shape.size(); ++axis) {
    if (operand.shape[axis] > 1 && operand.strides[axis] == 0) {
      broadcast += std::to_string(axis);
    } else if (operand.shape[axis] > 1) {
      axes.push_back(axis);
    }
  }
  std::ranges::stable_sort(axes, std::greater(), [&](size_t axis) { return operand.strides[axis]; });
  const bool is_contiguous = axes.empty() || operand.strides[axes.back()] == 1;
  int64_t alignment = line_bytes;
  for (const size_t axis : axes) {
    alignment = std::gcd(alignment, operand.strides[axis] == 1 ? 0 : operand.strides[axis] * size_of(operand.dtype));
  }
  return fmt::format("order{}{}{}-align{}", fmt::join(axes, ""), is_contiguous ? "" : "-stepped",
                     broadcast.empty() ? "" : "-broadcast" + broadcast, alignment);
}

}  // namespace

int64_t anchor(int64_t extent, int64_t cap) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::min(extent, cap))));
}

Fields anchored_key(const Problem& problem) {
  const Operation& operation = operation_named(problem.op);
  Fields key;
  for (const FieldRule& rule : field_rules(operation)) {
    if (const Value* value = problem.fields.find(rule.name)) {
      key.set(rule.name, rule.anchor_cap > 0 ? anchored(rule, *value, problem.fields) : *value);
    }
  }
  if (operation.extend_key != nullptr) {
    operation.extend_key(key);
  }
  for (const Operand& operand : problem.operands) {
    if (const std::string name = "strides." + operand.name; problem.fields.find(name) != nullptr) {
      key.set(name, stride_class(operand));
    }
    if (operand.offset != 0) {
      key.set("offset." + operand.name,
              fmt::format("align{}", std::gcd(line_bytes, operand.offset * size_of(operand.dtype))));
    }
  }
  return key;
}

std::string key_text(const Problem& problem) {
  std::string text = problem.op;
  for (const auto& [name, value] : anchored_key(problem)) {
    text += fmt::format(" {}={}", name, text_of(value));
  }
  return text;
}

}  // namespace tiletune
