#include "catalogue/spreadsheet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "catalogue/cells.hpp"
#include "catalogue/csv.hpp"
#include "catalogue/errors.hpp"
#include "catalogue/operation.hpp"
#include "catalogue/text.hpp"

namespace tiletune {
namespace {

constexpr int most_title_rows = 100;
constexpr size_t most_columns = 16'384;

bool is_list(const std::string& field) {
  return field.starts_with("strides.") || std::ranges::any_of(operations(), [&](const Operation& operation) {
           const auto rule = std::ranges::find(operation.fields, field, &FieldRule::name);
           return rule != operation.fields.end() &&
                  (rule->kind == FieldRule::Kind::numbers || rule->kind == FieldRule::Kind::pairs);
         });
}

/// A field, or one item of a list as in `input_0`.
struct Target {
  std::string field;
  std::optional<size_t> item;
  bool takes_a_list = !item && is_list(field);

  auto operator<=>(const Target&) const = default;
};

/// "In channels" is in_channels. NumPy puts a # in front of a header.
std::string as_name(std::string_view header) {
  std::string name = lower_case(trimmed(header.substr(header.size() > 1 && header.starts_with('#') ? 1 : 0)));
  std::ranges::replace_if(name, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
  return name;
}

std::optional<Target> target_named(const std::string& name) {
  const auto is_field = [](std::string_view field) { return std::ranges::count(all_field_names(), field) > 0; };
  if (is_field(name)) {
    return Target{.field = name};
  }
  const std::string list = name.substr(0, std::max<size_t>(name.size(), 2) - 2);
  const bool is_item = name.size() > 2 && name[list.size()] == '_' && name.back() >= '0' && name.back() <= '7';
  return is_item && is_field(list) ? std::optional(Target{.field = list, .item = name.back() - '0'}) : std::nullopt;
}

struct Header {
  CsvRow row;
  char separator = ',';
  int64_t known = 0;  ///< How many of its cells name a field or a mapped column.
};

/// The early row, under any separator, that has the most cells with a meaning.
Header find_header(std::string_view text, const ReadOptions& options) {
  const auto is_known = [&](const std::string& cell) {
    const std::string name = as_name(cell);
    return target_named(name) ||
           std::ranges::any_of(options.columns, [&](const Setting& column) { return as_name(column.text) == name; });
  };
  Header best;
  for (const char separator : csv_separators) {
    int rows = 0;
    try {
      read_csv(text, separator, "", [&](const CsvRow& row) {
        if (row.cells.size() > most_columns) {
          return false;
        }
        if (const int64_t known = std::ranges::count_if(row.cells, is_known); known > best.known) {
          best = {.row = row, .separator = separator, .known = known};
        }
        return ++rows <= most_title_rows;
      });
    } catch (const InputError&) {
      continue;  // Under the right separator this is met again, and reported.
    }
  }
  return best;
}

class Sheet {
 public:
  Sheet(Header header, const std::string& file, Intake& intake)
      : header_(std::move(header.row)), file_(file), place_(fmt::format("{}:{}", file, header_.line)), intake_(intake) {
    std::ranges::transform(header_.cells, std::back_inserter(names_), as_name);
    reject_duplicates();
    map_columns();
    intake.use_columns();
  }

  void read(const CsvRow& row) {
    if (row.line <= header_.line || row.cells == header_.cells) {
      return;
    }
    const std::string place = fmt::format("{}:{}", file_, row.line);
    if (row.cells.front().starts_with('#') && header_.cells.front() != "#") {
      intake_.skip(Skip("a row that starts with #"), place, 1);
      return;
    }
    check_width(row, place);
    const std::vector<Setting> settings = settings_of(row, place);
    if (settings.empty()) {
      intake_.skip(Skip("a row with nothing but notes"), place, 1);
      return;
    }
    check_header_for(settings);
    Problem problem = intake_.make(settings, place);
    // The names are the user's own, so rows that differ in them stay apart.
    const std::string identity = problem.line + '\n' + problem.name;
    intake_.merge(std::move(problem), identity, 1);
  }

 private:
  void reject_duplicates() const {
    std::set<std::string> seen;
    for (size_t i = 0; i < names_.size(); ++i) {
      if (!names_[i].empty() && !seen.insert(names_[i]).second) {
        throw InputError("{}: two columns have the header {}; rename one", place_, excerpt(header_.cells[i]));
      }
    }
  }

  void map_columns() {
    std::set<size_t> mapped;
    std::set<std::string> mapped_fields;
    for (const auto& [field, header, option] : intake_.options().columns) {
      const std::optional<Target> target = target_named(field);
      const size_t column = std::ranges::find(names_, as_name(header)) - names_.begin();
      if (!target || column == names_.size()) {
        throw InputError(
            "{}: {}: {}", place_, option,
            target ? unknown_name("header", header, header_.cells) : unknown_name("field", field, all_field_names()));
      }
      columns_[*target] = column;
      mapped.insert(column);
      mapped_fields.insert(target->field);
    }
    for (size_t column = 0; column < names_.size(); ++column) {
      if (mapped.contains(column) || names_[column].empty()) {
        continue;
      }
      if (const std::optional<Target> target = target_named(names_[column]);
          target && !mapped_fields.contains(target->field)) {
        columns_[*target] = column;
      } else {
        extra_.push_back(column);
        intake_.note(fmt::format("the column {} is ignored", excerpt(header_.cells[column])), place_);
      }
    }
  }

  /// A separator inside a number pushes the rest of its row to the right.
  void check_width(const CsvRow& row, const std::string& place) const {
    if (row.cells.size() <= names_.size()) {
      return;
    }
    if (is_digits(row.cells[names_.size()])) {
      throw InputError(
          "{}: the row {} has {} cells, and the header {}; write numbers without separators, and give each column "
          "a header",
          place, excerpt(fmt::to_string(fmt::join(row.cells, ","))), row.cells.size(), names_.size());
    }
    intake_.note("cells beyond the last header are ignored", place);
  }

  [[nodiscard]] std::vector<Setting> settings_of(const CsvRow& row, const std::string& place) const {
    std::vector<Setting> settings;
    size_t items = 0;
    for (const auto& [target, column] : columns_) {
      if (column >= row.cells.size() || row.cells[column].empty()) {
        continue;
      }
      const std::string text =
          target.field == "name" ? row.cells[column] : cell_value(row.cells[column], target.takes_a_list, place);
      const bool continues = !settings.empty() && settings.back().name == target.field;
      items = continues ? items : 0;
      if (target.item && *target.item != items) {
        throw InputError("{}: {}_{} needs {}_{} beside it, and no column for the whole of {}", place, target.field,
                         *target.item, target.field, *target.item == 0 ? 0 : *target.item - 1, target.field);
      }
      items = target.item ? items + 1 : SIZE_MAX;
      if (continues) {
        settings.back().text += "x" + text;
      } else {
        settings.push_back({.name = target.field, .text = text, .place = place});
      }
    }
    return settings;
  }

  [[nodiscard]] bool supplies(const std::string& field) const {
    return std::ranges::any_of(columns_, [&](const auto& column) { return column.first.field == field; }) ||
           std::ranges::count(intake_.options().overrides, field, &Setting::name) > 0;
  }

  void require(const std::string& field) const {
    if (!supplies(field)) {
      throw InputError(
          "{0}: no column holds the field '{1}'; name one with --column {1}=HEADER, or use --set {1}=VALUE", place_,
          field);
    }
  }

  /// Which columns are missing or misspelt depends on the operation, so this happens at each one's first row.
  void check_header_for(const std::vector<Setting>& settings) {
    const std::vector<Setting>& overrides = intake_.options().overrides;
    const auto set = std::ranges::find(overrides, "op", &Setting::name);
    const auto cell = std::ranges::find(settings, "op", &Setting::name);
    const std::string op = lower_case(set != overrides.end() ? set->text : (cell != settings.end() ? cell->text : ""));
    require("op");
    const auto operation = std::ranges::find(operations(), op, &Operation::name);
    if (operation == operations().end() || !checked_.insert(op).second) {
      return;
    }
    for (const size_t column : extra_) {
      for (const std::string& field : field_names(*operation)) {
        if (is_misspelling(names_[column], field) && !supplies(field)) {
          throw InputError("{}: unknown column {}; did you mean '{}'? If so, rename it or use --column {}={}", place_,
                           excerpt(header_.cells[column]), field, field, excerpt(header_.cells[column]));
        }
      }
    }
    for (const FieldRule& rule : operation->fields) {
      if (rule.required) {
        require(rule.name);
      }
    }
  }

  CsvRow header_;
  const std::string& file_;
  std::string place_;
  Intake& intake_;
  std::vector<std::string> names_;
  std::map<Target, size_t> columns_;
  std::vector<size_t> extra_;
  std::set<std::string> checked_;
};

}  // namespace

bool has_spreadsheet_header(std::string_view text, const ReadOptions& options) {
  return find_header(text, options).known >= 2;
}

void read_spreadsheet(std::string_view text, const std::string& file, Intake& intake) {
  const Header header = find_header(text, intake.options());
  if (header.known == 0) {
    throw InputError("{}: none of the first {} rows is a header that names a field; map one with --column FIELD=HEADER",
                     file, most_title_rows);
  }
  Sheet sheet(header, file, intake);
  read_csv(text, header.separator, file, [&](const CsvRow& row) {
    sheet.read(row);
    return true;
  });
}

}  // namespace tiletune
