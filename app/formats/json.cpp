#include "app/formats/json.hpp"

#include <fmt/core.h>

#include "tuner/statistics.hpp"

namespace tiletune {
namespace {

constexpr const char* schema_version = "1";

std::string fields_of(const Problem& problem) {
  json::Object fields;
  fields.text("name", problem.name).text("op", problem.op);
  for (const auto& [name, value] : problem.fields) {
    if (name.find('.') == std::string::npos) {
      fields.raw(name, json::value_of(value));
    }
  }
  json::Object strides;
  json::Object offsets;
  for (const Operand& operand : problem.operands) {
    strides.raw(operand.name, json::value_of(operand.strides));
    offsets.raw(operand.name, std::to_string(operand.offset));
  }
  return fields.raw("count", std::to_string(problem.count))
      .raw("strides", strides.str())
      .raw("offset", offsets.str())
      .str();
}

json::Object identity_of(const Result& result) {
  json::Object candidate;
  candidate.text("strategy", result.strategy).text("tiling", result.tiling);
  candidate.flag("vendor", result.vendor).flag("approximate", result.approximate);
  return candidate;
}

json::Object prospect_of(const Result& result) {
  json::Object candidate = identity_of(result);
  if (result.status != Status::passed) {
    candidate.text("status", name_of(result.status)).text("reason", result.reason);
  }
  return candidate;
}

std::string list_of(const std::vector<Result>& results, json::Object (*describe)(const Result&)) {
  std::string list = "[";
  json::Lines lines(3);
  for (const Result& result : results) {
    list.append(lines.next()).append(describe(result).str());
  }
  return list += ']';
}

std::string clocks_of(const Standing& standing) {
  const std::optional<Clocks>& clocks = standing.clocks;
  return !clocks ? "null"
                 : json::Object()
                       .number("sm_mhz", clocks->sm_mhz)
                       .number("memory_mhz", clocks->memory_mhz)
                       .flag("throttled", clocks->throttled)
                       .str();
}

/// A padding that is the same on both sides of each axis needs no pairs.
Value shortest_form(const Value& value) {
  const auto* pairs = std::get_if<Pairs>(&value);
  Extents sides;
  for (const auto& [before, after] : pairs != nullptr ? *pairs : Pairs()) {
    if (before != after) {
      return value;
    }
    sides.push_back(before);
  }
  return pairs != nullptr ? sides : value;
}

}  // namespace

JsonDocument::JsonDocument(std::ostream& out) : out_(out) {
  out << "{\"schema_version\": " << schema_version << ", \"problems\": [";
}

json::Object JsonDocument::entry(const Problem& problem, const std::string& device) {
  json::Object heading = entry();
  heading.text("name", problem.name).text("line", problem.line).raw("problem", fields_of(problem));
  heading.number("flops", problem.flops).number("bytes", problem.bytes());
  if (!device.empty()) {
    heading.text("device", device);
  }
  return heading;
}

json::Object candidate_as_json(const Result& result) {
  json::Object candidate = identity_of(result);
  candidate.text("status", name_of(result.status)).text("reason", result.reason);
  candidate.number("time_us", result.time_us());
  candidate.number("spread", result.is_timed() ? std::optional(spread(result.samples_us)) : std::nullopt);
  candidate.flag("reused", result.reused);
  if (!result.reproduce.empty()) {
    candidate.text("reproduce", result.reproduce);
  }
  return candidate;
}

std::string winner_as_json(const Standing& standing, std::optional<size_t> index) {
  return index ? candidate_as_json(standing.results[*index]).str() : "null";
}

void write_results_as_json(std::ostream& out, const Standings& standings) {
  JsonDocument document(out);
  standings([&](const Standing& standing) {
    document.add(JsonDocument::entry(standing.problem, standing.device)
                     .number("floor_us", standing.floor_us())
                     .raw("clocks", clocks_of(standing))
                     .raw("best", winner_as_json(standing, standing.best))
                     .raw("vendor", winner_as_json(standing, standing.vendor))
                     .raw("candidates", list_of(standing.results, candidate_as_json)));
  });
  document.close();
}

void write_listing_as_json(std::ostream& out, const Standings& standings) {
  JsonDocument document(out);
  standings([&](const Standing& standing) {
    json::Object entry = JsonDocument::entry(standing.problem, standing.device);
    document.add(standing.device.empty() ? entry : entry.raw("candidates", list_of(standing.results, prospect_of)));
  });
  document.close();
}

void write_catalogue(std::ostream& out, const std::vector<Problem>& problems) {
  out << "{\"problems\": [";
  json::Lines lines(2);
  for (const Problem& problem : problems) {
    json::Object entry;
    json::Object strides;
    json::Object offsets;
    entry.text("name", problem.name).raw("count", std::to_string(problem.count)).text("op", problem.op);
    for (const auto& [name, value] : problem.fields) {
      // The canonical line has just the fields that differ from their defaults.
      if (problem.line.find(fmt::format(" {}=", name)) != std::string::npos) {
        json::Object& owner = name.starts_with("strides.") ? strides : (name.starts_with("offset.") ? offsets : entry);
        owner.raw(name.substr(name.find('.') + 1), json::value_of(shortest_form(value)));
      }
    }
    for (const auto& [name, members] : {std::pair{"strides", &strides}, {"offset", &offsets}}) {
      if (!members->is_empty()) {
        entry.raw(name, members->str());
      }
    }
    out << lines.next() << entry.str();
  }
  out << "\n]}\n";
}

std::string records_as_json(const std::vector<std::pair<std::string, std::vector<Record>>>& lists) {
  json::Object root(",\n ");
  root.raw("schema_version", schema_version);
  for (const auto& [name, records] : lists) {
    std::string list = "[";
    json::Lines lines(2);
    for (const Record& record : records) {
      json::Object item;
      for (const auto& [key, text] : record) {
        item.text(key, text);
      }
      list.append(lines.next()).append(item.str());
    }
    root.raw(name, list + ']');
  }
  return root.str() + '\n';
}

}  // namespace tiletune
