#include "catalogue/intake.hpp"

#include <algorithm>
#include <ranges>

#include "catalogue/limits.hpp"
#include "catalogue/operation.hpp"
#include "catalogue/text.hpp"

namespace tiletune {
namespace {

// Kinds can hold a file's own words, such as the name of an option.
constexpr size_t most_kinds = 100;

void count(std::map<std::string, Remark>& remarks, const std::string& kind, const Remark& more) {
  const bool has_room = remarks.size() < most_kinds || remarks.contains(kind);
  const auto [remark, is_new] = remarks.try_emplace(has_room ? kind : "other reasons", more);
  remark->second.entries += is_new ? 0 : more.entries;
}

/// Throws an InputError if the operation has the field and refuses the value.
bool takes(const Operation& operation, const Setting& setting) {
  if (std::ranges::count(field_names(operation), setting.name) == 0) {
    return false;
  }
  const std::vector<FieldRule>& rules = field_rules(operation);
  if (const auto rule = std::ranges::find(rules, setting.name, &FieldRule::name);
      rule != rules.end() && !setting.text.empty()) {
    static_cast<void>(rule->parse(setting.text));
  }
  return true;
}

}  // namespace

std::string Tally::text() const {
  const int64_t entries = taken + merged + skipped;
  std::string text = fmt::format("{} {}: {} taken, {} merged, {} skipped", entries, entries == 1 ? "entry" : "entries",
                                 taken, merged, skipped);
  const auto place = [](const Remark& remark) {
    return remark.first_place + (remark.first_detail.empty() ? "" : ": " + remark.first_detail);
  };
  for (const auto& [reason, remark] : skips) {
    text += fmt::format("\n  skipped {}: {} (first at {})", remark.entries, reason, place(remark));
  }
  for (const auto& [note, remark] : notes) {
    text += remark.entries == 1
                ? fmt::format("\n  note: {} ({})", note, place(remark))
                : fmt::format("\n  note: {} ({} times, first at {})", note, remark.entries, place(remark));
  }
  return text;
}

Intake::Intake(ReadOptions options) : options_(std::move(options)), applied_(options_.overrides.size()) {
  for (size_t index = 0; index < options_.overrides.size(); ++index) {
    const Setting& setting = options_.overrides[index];
    std::string complaint = unknown_name("field", setting.name, all_field_names());
    bool is_taken = false;
    for (const Operation& operation : operations()) {
      try {
        if (takes(operation, setting)) {
          overrides_of_[operation.name].push_back(index);
          is_taken = true;
        }
      } catch (const InputError& error) {
        complaint = error.what();
      }
    }
    if (!is_taken) {
      throw InputError("{}: {}", setting.place, complaint);
    }
  }
}

std::vector<Problem> Intake::take_problems() {
  if (const auto idle = std::ranges::find(applied_, false); idle != applied_.end()) {
    throw InputError("{}: none of these problems takes that field and value",
                     options_.overrides[idle - applied_.begin()].place);
  }
  if (!options_.columns.empty() && !has_used_columns_) {
    throw InputError("{}: no source is a spreadsheet", options_.columns.front().place);
  }
  // Merging has added up the counts.
  for (const Setting& setting : options_.overrides) {
    if (setting.name == "count") {
      const int64_t count = setting.text.empty() ? 1 : std::stoll(setting.text);
      std::ranges::for_each(problems_, [&](Problem& problem) { problem.count = count; });
    }
  }
  return std::move(problems_);
}

Problem Intake::make(std::vector<Setting> settings, const std::string& place) {
  if (options_.overrides.empty()) {
    return make_problem(settings, place);
  }
  const auto is_op = [](const Setting& setting) { return lower_case(setting.name) == "op"; };
  std::ranges::copy_if(options_.overrides, std::back_inserter(settings), is_op);
  if (const auto op = std::ranges::find_if(std::views::reverse(settings), is_op); op != settings.rend()) {
    for (const size_t index : overrides_of_[lower_case(op->text)]) {
      settings.push_back(options_.overrides[index]);
      applied_[index] = true;
    }
  }
  return make_problem(settings, place);
}

void Intake::add(Problem problem) {
  check_problem_count(static_cast<double>(problems_.size() + 1), problem.place);
  problems_.push_back(std::move(problem));
  ++tally_.taken;
}

void Intake::merge(Problem problem, const std::string& identity, int64_t entries) {
  has_imported_ = true;
  const auto [earlier, is_new] = merged_.try_emplace(identity, problems_.size());
  tally_.merged += entries - (is_new ? 1 : 0);
  if (is_new) {
    add(std::move(problem));
  } else if (int64_t& count = problems_[earlier->second].count; __builtin_add_overflow(count, problem.count, &count)) {
    throw InputError("{}: the counts of this problem overflow 64 bits", problem.place);
  }
}

void Intake::skip(const Skip& skip, const std::string& place, int64_t entries) {
  has_imported_ = true;
  tally_.skipped += entries;
  count(tally_.skips, skip.reason, {.entries = entries, .first_place = place, .first_detail = skip.detail});
}

void Intake::note(const std::string& text, const std::string& place, int64_t entries) {
  count(tally_.notes, text, {.entries = entries, .first_place = place});
}

}  // namespace tiletune
