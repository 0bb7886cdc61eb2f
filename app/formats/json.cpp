#include "app/formats/json.hpp"

#include <nlohmann/json.hpp>

#include "tuner/statistics.hpp"

namespace tiletune {
namespace {

using Json = nlohmann::ordered_json;

constexpr int schema_version = 1;

std::string dump(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json fields_of(const Problem& problem) {
  Json fields{{"name", problem.name}, {"op", problem.op}};
  for (const auto& [name, value] : problem.fields) {
    if (name.find('.') == std::string::npos) {
      std::visit([&, &key = name](const auto& held) { fields[key] = held; }, value);
    }
  }
  fields["count"] = problem.count;
  for (const Operand& operand : problem.operands) {
    fields["strides"][operand.name] = operand.strides;
    fields["offset"][operand.name] = operand.offset;
  }
  return fields;
}

Json heading_of(const Standing& standing) {
  const Problem& problem = standing.problem;
  Json entry{{"name", problem.name},
             {"line", problem.line},
             {"problem", fields_of(problem)},
             {"flops", problem.flops},
             {"bytes", problem.bytes()}};
  if (!standing.device.empty()) {
    entry["device"] = standing.device;
  }
  return entry;
}

Json candidate_of(const Result& result, bool has_run) {
  Json candidate{{"strategy", result.strategy},
                 {"tiling", result.tiling},
                 {"vendor", result.vendor},
                 {"approximate", result.approximate}};
  if (has_run || result.status != Status::passed) {
    candidate["status"] = name_of(result.status);
    candidate["reason"] = result.reason;
  }
  if (has_run) {
    candidate["time_us"] = result.is_timed() ? Json(median(result.samples_us)) : Json();
    candidate["spread"] = result.is_timed() ? Json(spread(result.samples_us)) : Json();
    candidate["reused"] = result.reused;
  }
  if (!result.reproduce.empty()) {
    candidate["reproduce"] = result.reproduce;
  }
  return candidate;
}

/// Written a problem at a time, so that a large catalogue never stands in memory as one tree.
/// Each member of a problem and each candidate gets a line, which suits both people and diff.
template <class Describe>
std::string document(const std::vector<Standing>& standings, bool has_run, Describe describe) {
  std::string text = "{\"schema_version\": " + std::to_string(schema_version) + ", \"problems\": [";
  for (const Standing& standing : standings) {
    text += &standing == standings.data() ? "\n {" : ",\n {";
    const Json entry = describe(standing);
    for (auto member = entry.begin(); member != entry.end(); ++member) {
      text += (member == entry.begin() ? "\"" : ",\n  \"") + member.key() + "\": " + dump(*member);
    }
    if (!standing.device.empty()) {
      text += ",\n  \"candidates\": [";
      for (const Result& result : standing.results) {
        text += (&result == standing.results.data() ? "\n   " : ",\n   ") + dump(candidate_of(result, has_run));
      }
      text += "]";
    }
    text += "}";
  }
  return text + "\n]}\n";
}

}  // namespace

std::string results_as_json(const std::vector<Standing>& standings) {
  return document(standings, true, [](const Standing& standing) {
    const auto winner = [&](std::optional<size_t> index) {
      return index ? candidate_of(standing.results[*index], true) : Json();
    };
    Json entry = heading_of(standing);
    entry["floor_us"] = standing.floor ? Json(standing.floor->time_us) : Json();
    entry["best"] = winner(standing.best);
    entry["vendor"] = winner(standing.vendor);
    return entry;
  });
}

std::string listing_as_json(const std::vector<Standing>& standings) { return document(standings, false, heading_of); }

std::string records_as_json(const std::vector<std::pair<std::string, std::vector<Record>>>& lists) {
  Json root{{"schema_version", schema_version}};
  for (const auto& [name, records] : lists) {
    for (const Record& record : records) {
      root[name].push_back(Json::object_t(record.begin(), record.end()));
    }
  }
  return dump(root, 1) + "\n";
}

std::string valid_utf8(std::string_view text) { return Json::parse(dump(text)).get<std::string>(); }

}  // namespace tiletune
