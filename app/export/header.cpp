#include <fmt/format.h>

#include <bit>
#include <unordered_set>

#include "app/embedded.hpp"
#include "app/export/cells.hpp"
#include "app/export/names.hpp"
#include "app/export/writers.hpp"

namespace tiletune::exports {
namespace {

constexpr const char* finder = R"(
/// Null, if nothing was tuned for a device of this name.
inline const Database* find_database(std::string_view device) {
  for (const Database& database : databases) {
    if (device == database.device) {
      return &database;
    }
  }
  return nullptr;
}

}  // namespace tiletune::tuned
)";

/// The arrays behind one device's Database.
class Tables {
 public:
  void add_exact(uint64_t hash, const Result& result) {
    entries_.push_back({hash, choice(result.strategy, result.tiling), 0});
  }

  void add_cell(uint64_t hash, const std::vector<CellRule>& rules) {
    entries_.push_back({hash, static_cast<uint32_t>(rules_.size()), static_cast<uint32_t>(rules.size())});
    for (const CellRule& rule : rules) {
      rules_.push_back(
          fmt::format("{{{}, {}, {}}}", choice(rule.strategy, rule.tiling), bounds_.size(), rule.bounds.size()));
      for (const auto& [extent, least, most, multiple] : rule.bounds) {
        bounds_.push_back(fmt::format("{{{}, {}, {}, {}}}", extent, least, most, multiple));
      }
    }
  }

  /// Returns the Database's initialiser.
  std::string write(std::ostream& out, const std::string& device, size_t number) const {
    const auto array = [&](const char* type, const char* name, const std::vector<std::string>& items) {
      // No array may be empty.
      out << fmt::format("\ninline constexpr {} {}_{}[] = {{\n    {}}};\n", type, name, number,
                         fmt::join(items.empty() ? std::vector<std::string>{"{}"} : items, ",\n    "));
    };
    const std::vector<std::string> slots = hashed_slots();
    array("Choice", "choices", choices_);
    array("Slot", "slots", slots);
    array("Rule", "rules", rules_);
    array("Bound", "bounds", bounds_);
    return fmt::format("{{{0}, choices_{1}, slots_{1}, {2}, rules_{1}, bounds_{1}}}", c_literal(device), number,
                       slots.size());
  }

 private:
  uint32_t choice(const std::string& strategy, const std::string& tiling) {
    const std::string item = fmt::format("{{{}, {}}}", c_literal(strategy), c_literal(tiling));
    const auto [known, is_new] = choice_numbers_.try_emplace(item, choices_.size());
    if (is_new) {
      choices_.push_back(item);
    }
    return known->second;
  }

  [[nodiscard]] std::vector<std::string> hashed_slots() const {
    std::vector<tuned::Slot> slots(std::bit_ceil((entries_.size() * 3 / 2) + 1));
    std::vector<std::string> texts(slots.size(), "{}");
    const tuned::Database table{.slots = slots.data(), .slot_count = slots.size()};
    for (const tuned::Slot& entry : entries_) {
      const auto index = &table.slot_for(entry.hash) - slots.data();
      slots[index] = entry;
      texts[index] = fmt::format("{{{:#x}U, {}, {}}}", entry.hash, entry.first, entry.rule_count);
    }
    return texts;
  }

  std::vector<tuned::Slot> entries_;
  std::map<std::string, uint32_t> choice_numbers_;
  std::vector<std::string> choices_;
  std::vector<std::string> rules_;
  std::vector<std::string> bounds_;
};

}  // namespace

void write_header(std::ostream& out, Winners& winners) {
  std::vector<Tables> tables;
  for (const DeviceInfo& device : winners.devices()) {
    Tables& table = tables.emplace_back();
    std::unordered_set<uint64_t> cells;
    winners.each_distinct(device, [&](const Winner& winner) {
      const Problem& problem = winner.standing.problem;
      const tuned::Key key = header_key(problem);
      table.add_exact(key.exact, winner.advice.result);
      if (!problem.has_custom_layout() && cells.insert(key.cell).second) {
        table.add_cell(key.cell, rules_for_cell(winner.standing, winners.advisor(device)));
      }
    });
  }
  // Some compilers warn of `#pragma once` in a file that is compiled alone.
  std::string_view runtime = embedded_template("catalogue/lookup_runtime.hpp");
  runtime.remove_prefix(runtime.find('\n'));
  out << "// " << signature << "\n#ifndef TILETUNE_TUNED_HPP\n#define TILETUNE_TUNED_HPP" << runtime
      << "\nnamespace tiletune::tuned {\n";
  std::vector<std::string> databases;
  for (size_t number = 0; number < tables.size(); ++number) {
    databases.push_back(tables[number].write(out, winners.devices()[number].model, number));
  }
  out << fmt::format("\ninline constexpr Database databases[] = {{\n    {}}};\n", fmt::join(databases, ",\n    "))
      << finder << "\n#endif\n";
}

}  // namespace tiletune::exports
