#include "tuner/reproduce.hpp"

#include <algorithm>

namespace tiletune {
namespace {

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=:,./").find(static_cast<char>(letter)) != std::string::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) {
    return std::string(text);
  }
  std::string word = "'";
  for (const char letter : text) {
    word += letter == '\'' ? R"('\'')" : std::string(1, letter);
  }
  return word + "'";
}

}  // namespace

std::string reproduce_command(const Problem& problem, const Candidate& candidate, const Settings& settings) {
  // What goes wrong only in repeated calls needs a run to show it.
  const bool needs_timing = candidate.result.reason.starts_with(after_timing);
  std::string command = fmt::format("tiletune {} {} --device {}", needs_timing ? "run --fresh" : "check",
                                    shell_word(problem.line), settings.device.id);
  if (!candidate.strategy->manifest.empty()) {
    command += " --kernel " + shell_word(candidate.strategy->manifest);
  }
  command += fmt::format(" --strategy {} --tiling {} --seed {}", shell_word(candidate.result.strategy),
                         shell_word(candidate.result.tiling), settings.seed);
  if (settings.device.kind == DeviceKind::cpu) {
    command += fmt::format(" --threads {}", settings.threads);
  }
  if (settings.timeout) {
    command += fmt::format(" --timeout {}", *settings.timeout);
  }
  return command;
}

}  // namespace tiletune
