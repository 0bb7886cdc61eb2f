#include "app/formats/comparisons.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "app/formats/csv.hpp"
#include "app/formats/json.hpp"
#include "app/formats/totals.hpp"

namespace tiletune {
namespace {

constexpr size_t most_failures_shown = 10;

std::optional<double> time_of(const std::optional<Result>& winner) { return winner ? winner->time_us() : std::nullopt; }

/// The new time over the old.
std::optional<double> ratio_of(const Comparison& comparison) {
  const std::optional<double> then = time_of(comparison.old_winner);
  const std::optional<double> now = time_of(comparison.new_winner);
  return then && now ? std::optional(*now / *then) : std::nullopt;
}

std::string verdict(const std::vector<Comparison>& comparisons) {
  std::vector<std::string> counts;
  for (size_t change = 0; change < change_names.size(); ++change) {
    if (const auto count = std::ranges::count(comparisons, static_cast<Change>(change), &Comparison::change)) {
      counts.push_back(fmt::format("{} {}", count, change_names.at(change)));
    }
  }
  const auto regressions = std::ranges::count_if(comparisons, is_regression, &Comparison::change);
  return fmt::format("{}: {}",
                     regressions == 0 ? "No regression" : counted(static_cast<double>(regressions), "regression"),
                     fmt::join(counts, ", "));
}

std::string table_of(std::span<const Comparison> comparisons, Style style) {
  Table table({"problem", "change", ">old", ">new", ">time", ">noise", "winner", "device"}, style);
  for (const Comparison& one : comparisons) {
    const auto time = [](std::optional<double> us) { return us ? duration(*us) : "-"; };
    const std::optional<double> ratio = ratio_of(one);
    const std::string then = one.old_winner ? one.old_winner->strategy : "-";
    const std::string now = one.new_winner ? one.new_winner->strategy : "-";
    table.add({one.name, std::string(name_of(one.change)), time(time_of(one.old_winner)), time(time_of(one.new_winner)),
               ratio ? fmt::format("{:+.1f}%", 100 * (*ratio - 1)) : "-",
               ratio ? fmt::format("{:.1f}%", 100 * one.noise) : "-",
               then == now ? now : fmt::format("{}, was {}", now, then), one.device});
  }
  return comparisons.empty() ? "" : table.text();
}

std::string failures_of(const std::vector<Comparison>& comparisons, Style style) {
  std::string text;
  size_t count = 0;
  for (const Comparison& one : comparisons) {
    for (const Result& failure : one.failures) {
      if (++count <= most_failures_shown) {
        text += fmt::format(
            "\n{}\n{}",
            literal(fmt::format("{}: {} on {}", name_of(failure.status), failure.candidate(), one.name), style),
            block(failure.reason + '\n' + failure.reproduce, style));
      }
    }
  }
  return count > most_failures_shown ? fmt::format("{}\n--format json lists all {} failures.\n", text, count) : text;
}

/// What did not change is folded away, as in a pull request it is only in the way.
void write_markdown(std::ostream& out, const std::vector<Comparison>& comparisons) {
  const auto same = std::ranges::find(comparisons, Change::same, &Comparison::change);
  out << "### " << verdict(comparisons) << "\n\n"
      << table_of({comparisons.begin(), same}, Style::markdown) << failures_of(comparisons, Style::markdown);
  if (same != comparisons.end()) {
    out << "\n<details><summary>The same within noise</summary>\n\n"
        << table_of({same, comparisons.end()}, Style::markdown) << "\n</details>\n";
  }
}

void write_csv(std::ostream& out, const std::vector<Comparison>& comparisons) {
  out << "name,line,device,change,old_us,new_us,noise,old_winner,new_winner\n";
  for (const Comparison& one : comparisons) {
    write_csv_row(out, {one.name, one.line, one.device, name_of(one.change), time_of(one.old_winner),
                        time_of(one.new_winner), one.noise, one.old_winner ? one.old_winner->candidate() : "",
                        one.new_winner ? one.new_winner->candidate() : ""});
  }
}

void write_json(std::ostream& out, const std::vector<Comparison>& comparisons) {
  const auto winner = [](const std::optional<Result>& result) {
    return result ? candidate_as_json(*result).str() : "null";
  };
  JsonDocument document(out);
  for (const Comparison& one : comparisons) {
    std::vector<std::string> failures;
    std::ranges::transform(one.failures, std::back_inserter(failures), winner);
    json::Object entry = JsonDocument::entry();
    entry.text("name", one.name).text("line", one.line).text("device", one.device);
    entry.text("change", name_of(one.change)).flag("regression", is_regression(one.change));
    entry.number("ratio", ratio_of(one)).number("noise", one.noise);
    entry.raw("old", winner(one.old_winner)).raw("new", winner(one.new_winner));
    document.add(entry.raw("failures", fmt::format("[{}]", fmt::join(failures, ", "))));
  }
  document.close();
}

}  // namespace

void write_comparisons(std::ostream& out, const std::vector<Comparison>& comparisons, const std::string& format) {
  if (format == "table") {
    out << table_of(comparisons, Style::plain) << failures_of(comparisons, Style::plain) << '\n'
        << verdict(comparisons) << '\n';
  } else {
    (format == "markdown" ? write_markdown : (format == "csv" ? write_csv : write_json))(out, comparisons);
  }
}

}  // namespace tiletune
