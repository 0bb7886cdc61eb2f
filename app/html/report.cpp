#include "app/html/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "app/embedded.hpp"
#include "app/formats/json_text.hpp"
#include "app/formats/totals.hpp"

namespace tiletune {
namespace {

/// Without a `<`, nothing in JSON can end the script element that holds it.
void write_inert(std::ostream& out, std::string_view json) {
  for (size_t bracket = 0; (bracket = json.find('<')) != std::string_view::npos; json.remove_prefix(bracket + 1)) {
    out << json.substr(0, bracket) << "\\u003c";
  }
  out << json;
}

/// Numbers things in the order in which they first come.
template <class Thing>
struct Register {
  size_t number(const Thing& thing) {
    const auto [known, is_new] = numbers.try_emplace(thing, things.size());
    if (is_new) {
      things.push_back(thing);
    }
    return known->second;
  }

  std::unordered_map<Thing, size_t> numbers;
  std::vector<Thing> things;
};

template <class Range, class Describe>
std::string list_of(const Range& range, Describe describe) {
  std::vector<std::string> items;
  std::ranges::transform(range, std::back_inserter(items), describe);
  return fmt::format("[{}]", fmt::join(items, ","));
}

/// Candidates are most of the page, so they are arrays, and their texts are numbers. report.js names the items.
std::string packed(const Result& result, Register<std::string>& texts) {
  const auto [strategy, tiling, status, reason, reproduce] = std::array{
      texts.number(result.strategy), texts.number(result.tiling), texts.number(std::string(name_of(result.status))),
      texts.number(result.reason), texts.number(result.reproduce)};
  return fmt::format("[{},{},{},{},{},{:d},{:d},{:.5g},{:.3g}]", strategy, tiling, status, reason, reproduce,
                     result.vendor, result.approximate, result.time_us().value_or(0),
                     result.is_timed() ? spread(result.samples_us) : 0);
}

std::string as_json(const std::shared_ptr<const Environment>& environment) {
  const DeviceInfo& device = environment->device;
  json::Object object(",");
  object.text("device", device.model)
      .text("kind", name_of(device.kind))
      .number("multiprocessors", device.multiprocessors);
  object.text("driver", device.driver).text("compiler", environment->toolchain.name);
  object.text("timing", name_of(environment->timing)).text("seed", std::to_string(environment->seed));
  if (const std::optional<Ceilings>& ceilings = environment->ceilings) {
    object.number("bytes", ceilings->bytes).number("fma", ceilings->fma_flops).number("tensor", ceilings->tensor_flops);
  }
  return object.str();
}

void write_data(std::ostream& out, const Standings& standings) {
  Register<std::string> texts;
  Register<std::shared_ptr<const Environment>> environments;
  std::map<std::string, Totals> totals;
  json::Lines lines(0);
  out << "{\"problems\": [";
  standings([&](const Standing& standing) {
    const Problem& problem = standing.problem;
    const auto index = [](std::optional<size_t> result) { return result ? std::to_string(*result) : "null"; };
    totals[standing.device].add(standing);
    json::Object entry(",");
    entry.text("name", problem.name)
        .text("line", problem.line)
        .text("op", problem.op)
        .raw("count", std::to_string(problem.count));
    entry.number("flops", problem.flops).number("bytes", problem.bytes()).number("floor", standing.floor_us());
    entry.raw("environment", index(environments.number(standing.environment)));
    entry.raw("best", index(standing.best)).raw("vendor", index(standing.vendor));
    entry.raw("candidates", list_of(standing.results, [&](const Result& result) { return packed(result, texts); }));
    write_inert(out << lines.next(), entry.str());
  });
  write_inert(out << "],\n\"texts\": ", list_of(texts.things, json::string));
  write_inert(out << ",\n\"environments\": ", list_of(environments.things, as_json));
  write_inert(out << ",\n\"devices\": ", list_of(totals, [](const auto& device) {
                return json::Object()
                    .text("name", device.first)
                    .raw("sentences", list_of(device.second.sentences(), json::string))
                    .str();
              }));
  out << ",\n\"version\": \"" TILETUNE_VERSION "\"}";
}

}  // namespace

void write_results_as_html(std::ostream& out, const Standings& standings) {
  out << embedded_template("app/html/page.html") << "<style>\n"
      << embedded_template("app/html/style.css") << "</style>\n";
  write_data(out << R"(<script id="data" type="application/json">)", standings);
  out << "</script>\n<script>\n'use strict';\n";
  for (const char* part : {"app/html/elements.js", "app/html/charts.js", "app/html/report.js"}) {
    out << embedded_template(part);
  }
  out << "</script>\n";
}

}  // namespace tiletune
