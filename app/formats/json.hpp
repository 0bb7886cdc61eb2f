#pragma once

#include <ostream>

#include "app/formats/json_text.hpp"
#include "app/formats/table.hpp"
#include "tuner/standing.hpp"

namespace tiletune {

/// The document that all commands print, a problem at a time. Each member of a problem and each candidate gets a line,
/// which suits both people and diff.
class JsonDocument {
 public:
  explicit JsonDocument(std::ostream& out);

  void add(const json::Object& problem) { out_ << lines_.next() << problem.str(); }
  void close() { out_ << "\n]}\n"; }

  static json::Object entry() { return json::Object(",\n  "); }
  /// An entry that says what the problem is, and on which device if that is not empty.
  static json::Object entry(const Problem& problem, const std::string& device);

 private:
  std::ostream& out_;
  json::Lines lines_{1};
};

json::Object candidate_as_json(const Result& result);

/// The candidate with this index, or null.
std::string winner_as_json(const Standing& standing, std::optional<size_t> index);

void write_results_as_json(std::ostream& out, const Standings& standings);

/// The same without results. A standing's candidates are listed if it has a device: "passed" then means "would run".
void write_listing_as_json(std::ostream& out, const Standings& standings);

/// A catalogue that reads back as these problems, with a line for each and without defaults.
void write_catalogue(std::ostream& out, const std::vector<Problem>& problems);

/// Named lists of flat records.
std::string records_as_json(const std::vector<std::pair<std::string, std::vector<Record>>>& lists);

}  // namespace tiletune
