// A libFuzzer target for the reader that TILETUNE_READER names: lines, json, csv, trace, benchdnn, miopen or tunableop.
// A reader may refuse its input. If it does not, its counts add up and each problem reads back from its line.
#include <algorithm>
#include <cstdlib>
#include <utility>

#include "catalogue/errors.hpp"
#include "catalogue/import/formats.hpp"
#include "catalogue/json_catalogue.hpp"
#include "catalogue/key.hpp"
#include "catalogue/limits.hpp"
#include "catalogue/problem_lines.hpp"
#include "catalogue/sources.hpp"

namespace tiletune {
namespace {

Intake read_with(const std::string& reader, std::string_view text) {
  Intake intake({.format = reader == "lines" ? "" : reader});
  if (reader == "trace") {
    import::read_trace([&] { return std::exchange(text, {}); }, "fuzzed", intake);
  } else if (reader == "json") {
    read_json_catalogue(text, "fuzzed", intake);
  } else {
    read_text(text, "fuzzed", intake);
  }
  return intake;
}

std::optional<Intake> try_reading(std::string_view text) {
  static const char* const reader = std::getenv("TILETUNE_READER");
  try {
    return read_with(reader != nullptr ? reader : "lines", text);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

bool is_sound(const Intake& intake) {
  int64_t skipped = 0;
  for (const auto& [reason, remark] : intake.tally().skips) {
    skipped += remark.entries;
  }
  const auto reads_back = [](const Problem& problem) {
    return problem.line.size() > longest_line || key_text(parse_problem_line(problem.line)) == key_text(problem);
  };
  return skipped == intake.tally().skipped && std::ssize(intake.problems()) == intake.tally().taken &&
         std::ranges::all_of(intake.problems(), reads_back);
}

}  // namespace
}  // namespace tiletune

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  if (const std::optional<tiletune::Intake> intake = tiletune::try_reading({data, size});
      intake && !tiletune::is_sound(*intake)) {
    std::abort();
  }
  return 0;
}
