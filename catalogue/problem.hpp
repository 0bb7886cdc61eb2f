#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalogue/fields.hpp"
#include "catalogue/operand.hpp"

namespace tiletune {

struct Operation;

/// An operation with its shapes, types and strides, checked against all rules.
struct Problem {
  std::string name;
  int64_t count = 1;
  std::string place;  ///< Where it was written: "layers.json:7".

  std::string op;
  DType dtype = DType::f32;
  /// With defaults filled in. `strides.x` and `offset.x` are present only where they change the layout.
  Fields fields;
  Fields derived;  ///< What follows from the fields, such as the extents of an output.
  std::vector<Operand> operands;
  double flops = 0;
  /// The canonical problem line, without name and count: equal lines are the same work.
  std::string line;

  /// The index of the operand with this name, or -1.
  [[nodiscard]] int operand_index(std::string_view operand) const;
  /// The bytes that any kernel must read or write.
  [[nodiscard]] double bytes() const;
  /// Whether `strides`, `offset` or `row_align` moved any element.
  [[nodiscard]] bool has_custom_layout() const;
};

/// One field as a user wrote it. Every input form is read into these.
struct Setting {
  std::string name;
  std::string text;
  std::string place;
};

/// Later settings override earlier ones, and an empty text means the default.
/// Throws an InputError that starts with the place of the fault.
Problem make_problem(const std::vector<Setting>& settings, const std::string& place);

std::optional<Problem> problem_if_valid(const std::string& op, const Fields& fields);

/// The rules for an operation's fields and for those that all operations have, apart from strides and offsets.
const std::vector<FieldRule>& field_rules(const Operation& operation);

/// Every name that a setting may have, for one operation or for any.
std::vector<std::string> field_names(const Operation& operation);
const std::vector<std::string>& all_field_names();

/// The settings that give a problem of this operation these fields.
std::vector<Setting> settings_for(const std::string& op, const Fields& fields, const std::string& place);

}  // namespace tiletune
