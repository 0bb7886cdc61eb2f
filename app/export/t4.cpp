#include <fmt/format.h>

#include <algorithm>

#include "app/export/names.hpp"
#include "app/export/writers.hpp"
#include "app/formats/json_text.hpp"

namespace tiletune::exports {
namespace {

/// By status.
constexpr std::array invalidities{"correct", "correctness", "runtime", "timeout", "compile", "constraints"};

std::string configuration_of(const Result& result) {
  const Tiling tiling = Tiling::parse(result.tiling);
  json::Object configuration;
  if (!tiling.name.empty()) {
    configuration.text("tiling", tiling.name);
  }
  for (const auto& [name, value] : tiling.tunables) {
    configuration.number(name, value);
  }
  return configuration.str();
}

std::string as_t4(const Result& result) {
  std::vector<double> runtimes;
  std::string measurement;
  if (const std::optional<double> us = result.time_us()) {
    std::ranges::transform(result.samples_us, std::back_inserter(runtimes), [](double sample) { return sample / 1e3; });
    measurement = json::Object().text("name", "time").number("value", *us / 1e3).text("unit", "ms").str();
  }
  // Kernels are shared among problems and runs, so compiling is no candidate's own time.
  json::Object times;
  times.number("compilation_time", 0)
      .number("compilation", 0)
      .raw("runtimes", fmt::format("[{}]", fmt::join(runtimes, ", ")));
  json::Object entry;
  entry.raw("configuration", configuration_of(result)).raw("times", times.str());
  entry.text("invalidity", invalidities.at(static_cast<size_t>(result.status)));
  entry.number("correctness", result.status == Status::passed ? 1 : 0);
  return entry.raw("measurements", '[' + measurement + ']').raw("objectives", R"(["time"])").str();
}

}  // namespace

void write_t4(const AddFile& add, Winners& winners) {
  for (const DeviceInfo& device : winners.devices()) {
    const Names names(winners.distinct_names(device));
    winners.each_standing(device, true, [&](const Standing& standing) {
      std::map<std::string, std::vector<std::string>> by_strategy;
      for (const Result& result : standing.results) {
        if (result.status != Status::skipped && (result.status != Status::passed || result.is_timed())) {
          by_strategy[result.strategy].push_back(as_t4(result));
        }
      }
      const Problem& problem = standing.problem;
      for (const auto& [strategy, results] : by_strategy) {
        json::Object metadata;
        metadata.text("timeunit", "milliseconds").text("name", problem.name).text("problem", problem.line);
        metadata.text("strategy", strategy).text("device", device.model);
        add(fmt::format("{}-{}-{}.json", names.of(problem), plain_name(strategy), plain_name(device.model)),
            fmt::format("{{\"schema_version\": \"1.0.0\",\n \"metadata\": {},\n \"results\": [\n  {}\n]}}\n",
                        metadata.str(), fmt::join(results, ",\n  ")));
      }
    });
  }
}

}  // namespace tiletune::exports
