#include "catalogue/problem.hpp"

#include <algorithm>
#include <map>

#include "catalogue/errors.hpp"
#include "catalogue/layout.hpp"
#include "catalogue/operation.hpp"
#include "catalogue/text.hpp"

namespace tiletune {
namespace {

using Kind = FieldRule::Kind;

/// Runs `step`, putting the place in front of any complaint.
template <class Step>
decltype(auto) at_place(const std::string& place, Step step) {
  try {
    return step();
  } catch (const InputError& error) {
    throw InputError("{}: {}", place, error.what());
  }
}

/// The settings that no step has understood yet.
class Pending {
 public:
  Pending(const std::vector<Setting>& settings, const std::string& place) : place_(place) {
    settings_.reserve(settings.size());
    for (const Setting& setting : settings) {
      settings_.emplace_back(lower_case(setting.name), &setting);
    }
  }

  [[nodiscard]] bool is_empty() const { return settings_.empty(); }

  /// The last one with this name.
  const Setting* take(std::string_view name) {
    const Setting* last = nullptr;
    std::erase_if(settings_, [&](const auto& named) {
      last = named.first == name ? named.second : last;
      return last == named.second;
    });
    return last != nullptr && !last->text.empty() ? last : nullptr;
  }

  void parse_into(Fields& fields, const FieldRule& rule) {
    if (const Setting* setting = take(rule.name)) {
      fields.set(rule.name, at_place(setting->place, [&] { return rule.parse(setting->text); }));
    } else if (const std::string fallback = rule.fallback_for(fields); !fallback.empty()) {
      fields.set(rule.name, rule.parse(fallback));
    } else if (rule.required) {
      throw InputError("{}: the field '{}' is missing", place_, rule.name);
    }
  }

  /// Names with a dot are per operand, so they can be judged only once the operands are known.
  void reject_unknown(const std::vector<FieldRule>& rules, bool dotted) const {
    for (const auto& [name, setting] : settings_) {
      const bool per_operand = name.starts_with("strides.") || name.starts_with("offset.");
      if (per_operand != dotted || std::ranges::find(rules, name, &FieldRule::name) != rules.end()) {
        continue;
      }
      if (name == "strides" || name == "offset") {
        throw InputError("{}: {} is given per operand, as in {}.OPERAND", setting->place, name, name);
      }
      std::vector<std::string> known{"op", "name", "strides", "offset"};
      if (dotted) {
        known.clear();
      }
      std::ranges::transform(rules, std::back_inserter(known), &FieldRule::name);
      throw InputError("{}: {}", setting->place, unknown_name("field", name, known));
    }
  }

 private:
  std::vector<std::pair<std::string, const Setting*>> settings_;
  const std::string& place_;
};

std::vector<FieldRule> layout_rules(const Description& description) {
  std::vector<FieldRule> rules;
  for (const OperandShape& operand : description.operands) {
    rules.push_back({.name = "strides." + operand.name, .kind = Kind::numbers, .least = 0});
    rules.push_back({.name = "offset." + operand.name, .least = 0});
  }
  return rules;
}

/// Has the fields that differ from their defaults, and always the first, which is the type.
std::string canonical_line(const Problem& problem, const std::vector<FieldRule>& rules) {
  std::string line = problem.op;
  for (const auto& [name, value] : problem.fields) {
    const auto rule = std::ranges::find(rules, name, &FieldRule::name);
    const std::string fallback = rule != rules.end() && rule != rules.begin() ? rule->fallback_for(problem.fields) : "";
    if (fallback.empty() || !matches(rule->parse(fallback), value)) {
      line.append(" ").append(name).append("=").append(text_of(value));
    }
  }
  return line;
}

}  // namespace

int Problem::operand_index(std::string_view operand) const {
  const auto found = std::ranges::find(operands, operand, &Operand::name);
  return found == operands.end() ? -1 : static_cast<int>(found - operands.begin());
}

double Problem::bytes() const {
  double total = 0;
  for (const Operand& operand : operands) {
    double distinct = 1;
    for (size_t axis = 0; axis < operand.shape.size(); ++axis) {
      distinct *= operand.strides[axis] == 0 ? 1 : static_cast<double>(operand.shape[axis]);
    }
    total += std::min(distinct, static_cast<double>(operand.span())) * size_of(operand.dtype);
  }
  return total;
}

bool Problem::has_custom_layout() const {
  return fields.number("row_align") > 1 ||
         std::ranges::any_of(fields, [](const Field& field) { return field.name.find('.') != std::string::npos; });
}

const std::vector<FieldRule>& field_rules(const Operation& operation) {
  static const auto by_operation = [] {
    std::map<std::string, std::vector<FieldRule>> all;
    for (const Operation& each : operations()) {
      std::vector<FieldRule>& rules = all[each.name];
      rules.push_back({.name = "dtype", .kind = Kind::choice, .fallback = "f32", .choices = each.dtypes});
      rules.push_back({.name = "out_dtype",
                       .kind = Kind::choice,
                       .choices = each.dtypes,
                       .fallback_from = [](const Fields& earlier) { return earlier.word("dtype"); }});
      rules.insert(rules.end(), each.fields.begin(), each.fields.end());
      rules.push_back({.name = "row_align", .fallback = "1"});
      rules.push_back({.name = "count", .fallback = "1"});
    }
    return all;
  }();
  return by_operation.at(operation.name);
}

std::vector<std::string> field_names(const Operation& operation) {
  std::vector<std::string> names{"op", "name"};
  std::ranges::transform(field_rules(operation), std::back_inserter(names), &FieldRule::name);
  for (const std::string& operand : operation.operands) {
    names.insert(names.end(), {"strides." + operand, "offset." + operand});
  }
  return names;
}

const std::vector<std::string>& all_field_names() {
  static const auto all = [] {
    std::vector<std::string> names;
    for (const Operation& operation : operations()) {
      std::ranges::copy_if(field_names(operation), std::back_inserter(names),
                           [&](const std::string& name) { return std::ranges::count(names, name) == 0; });
    }
    return names;
  }();
  return all;
}

std::vector<Setting> settings_for(const std::string& op, const Fields& fields, const std::string& place) {
  std::vector<Setting> settings{{.name = "op", .text = op, .place = place}};
  settings.reserve(std::ranges::distance(fields) + 1);
  for (const auto& [name, value] : fields) {
    settings.push_back({.name = name, .text = text_of(value), .place = place});
  }
  return settings;
}

Problem make_problem(const std::vector<Setting>& settings, const std::string& place) {
  Pending pending(settings, place);
  const Setting* op = pending.take("op");
  const Setting* name = pending.take("name");
  if (op == nullptr) {
    throw InputError("{}: the field 'op' is missing", place);
  }
  const Operation& operation = *at_place(op->place, [&] { return &operation_named(op->text); });
  const std::vector<FieldRule>& rules = field_rules(operation);
  pending.reject_unknown(rules, false);

  Problem problem{.place = place, .op = operation.name};
  Fields& fields = problem.fields;
  for (const FieldRule& rule : rules) {
    pending.parse_into(fields, rule);
  }
  problem.count = fields.number("count");
  fields.erase("count");

  const Description description = at_place(place, [&] { return operation.describe(fields); });
  const std::vector<FieldRule> per_operand = pending.is_empty() ? std::vector<FieldRule>() : layout_rules(description);
  pending.reject_unknown(per_operand, true);
  for (const FieldRule& rule : per_operand) {
    pending.parse_into(fields, rule);
  }
  problem.operands = at_place(place, [&] { return lay_out(description.operands, fields); });
  problem.dtype = dtype_named(fields.word("dtype"));
  problem.flops = description.flops;
  problem.derived = description.derived;
  problem.name = name != nullptr ? name->text : fmt::format("{}-{}", description.label, name_of(problem.dtype));
  problem.line = canonical_line(problem, rules);
  return problem;
}

std::optional<Problem> problem_if_valid(const std::string& op, const Fields& fields) {
  try {
    return make_problem(settings_for(op, fields, ""), "a made-up problem");
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace tiletune
