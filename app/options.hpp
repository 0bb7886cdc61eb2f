#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace tiletune {

enum class Exit : uint8_t { done = 0, failed = 1, bad_input = 2, machine = 3, interrupted = 130 };

/// The command line. Each command reads the members that make sense for it.
struct Options {
  Exit (*command)(const Options&) = nullptr;
  std::vector<std::string> sources;

  std::optional<std::string> db;
  std::optional<std::string> device;
  std::string format = "table";
  std::optional<std::string> output;
  std::optional<std::string> junit;

  std::vector<std::string> filters;
  std::vector<std::string> strategies;
  std::optional<std::string> tiling;
  std::vector<std::string> kernels;
  bool exhaustive = false;
  bool candidates = false;
  int random = 0;

  uint64_t seed = 0;
  std::optional<double> timeout;
  int threads = 1;
  std::string cache = "cold";
  bool fresh = false;

  std::vector<std::string> inputs;
  std::vector<std::string> outputs;

  [[nodiscard]] std::string store_path() const { return db.value_or("tiletune.db"); }
};

/// Returns an exit code if there is nothing more to do: after printing help, the version, or a complaint.
std::variant<Options, Exit> parse_command_line(int count, char** arguments);

}  // namespace tiletune
