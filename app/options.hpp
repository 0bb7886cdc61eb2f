#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "app/shard.hpp"
#include "tuner/environment.hpp"

namespace tiletune {

enum class Exit : uint8_t { done = 0, failed = 1, bad_input = 2, machine = 3, interrupted = 130 };

/// The command line. Each command reads the members that make sense for it.
struct Options {
  Exit (*command)(const Options&) = nullptr;
  std::vector<std::string> sources;
  std::vector<std::string> sets;
  std::vector<std::string> columns;
  std::string from;
  Shard shard;

  std::optional<std::string> db;
  std::vector<std::string> devices;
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
  std::optional<Timing> timing;
  bool fresh = false;
  std::optional<double> budget_seconds;
  double threshold_percent = 5;

  std::vector<std::string> inputs;
  std::vector<std::string> outputs;

  [[nodiscard]] std::string store_path() const { return shard.own_file(db.value_or("tiletune.db")); }
  [[nodiscard]] bool writes_folder() const { return format == "kernels" || format == "t4"; }
};

/// Returns an exit code if there is nothing more to do: after printing help, the version, or a complaint.
std::variant<Options, Exit> parse_command_line(int count, char** arguments);

}  // namespace tiletune
