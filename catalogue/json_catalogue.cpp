#include "catalogue/json_catalogue.hpp"

#include <algorithm>

#include "catalogue/limits.hpp"
#include "catalogue/located_json.hpp"
#include "catalogue/text.hpp"

namespace tiletune {
namespace {

using Kind = JsonNode::Kind;

/// The values that one field takes in turn.
struct Sweep {
  std::string field;
  const JsonNode* values;
};

/// The problems that one entry stands for.
struct Family {
  std::vector<Setting> settings;
  std::vector<Sweep> sweeps;

  [[nodiscard]] double size() const {
    double size = 1;
    for (const Sweep& sweep : sweeps) {
      size *= static_cast<double>(sweep.values->children.size());
    }
    return size;
  }

  void drop_sweep(const std::string& field) {
    std::erase_if(sweeps, [&](const Sweep& sweep) { return sweep.field == field; });
  }
};

void add_settings(std::vector<Setting>& settings, const std::string& field, const JsonNode& value) {
  if (value.kind != Kind::object) {
    settings.push_back({.name = field, .text = value.field_text(), .place = value.place()});
    return;
  }
  for (const JsonNode& member : value.children) {
    settings.push_back({.name = field + "." + member.key, .text = member.field_text(), .place = member.place()});
  }
}

/// What `entry` says replaces what `family` had, be it a value or a sweep.
Family extended(Family family, const JsonNode& entry) {
  const JsonNode* sweep = entry.find("sweep");
  for (const JsonNode& member : entry.members()) {
    if (&member != sweep) {
      family.drop_sweep(lower_case(member.key));
      add_settings(family.settings, member.key, member);
    }
  }
  if (sweep != nullptr) {
    for (const JsonNode& values : sweep->members()) {
      if (values.items().empty()) {
        throw InputError("{}: the sweep over {} has no values", values.place(), excerpt(values.key));
      }
      family.drop_sweep(lower_case(values.key));
      family.sweeps.push_back({.field = lower_case(values.key), .values = &values});
    }
  }
  return family;
}

void expand(const Family& family, const std::string& place, Intake& intake) {
  const auto count = static_cast<size_t>(family.size());
  for (size_t index = 0; index < count; ++index) {
    std::vector<Setting> settings = family.settings;
    size_t period = count;
    for (const auto& [field, values] : family.sweeps) {
      period /= values->children.size();
      add_settings(settings, field, values->children[index / period % values->children.size()]);
    }
    intake.add(intake.make(std::move(settings), place));
  }
}

}  // namespace

void read_json_catalogue(std::string_view text, const std::string& file, Intake& intake) {
  const JsonNode root = parse_json(text, file);
  Family defaults;
  if (root.kind == Kind::object) {
    root.allow_only({"defaults", "problems"});
    if (const JsonNode* given = root.find("defaults")) {
      defaults = extended({}, *given);
    }
  }
  const std::vector<JsonNode>& entries = (root.kind == Kind::object ? root.at("problems") : root).items();

  double count = 0;
  for (const JsonNode& entry : entries) {
    count += defaults.sweeps.empty() && entry.find("sweep") == nullptr ? 1 : extended(defaults, entry).size();
    check_problem_count(count, entry.place());
  }
  for (const JsonNode& entry : entries) {
    expand(extended(defaults, entry), entry.place(), intake);
  }
}

}  // namespace tiletune
