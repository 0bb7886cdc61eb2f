#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace tiletune {

using Json = nlohmann::json;
using Words = std::vector<std::string>;
using testing::HasSubstr;

/// A path in the source tree.
std::string source_path(const std::string& relative);

/// `text` with the first `from` replaced. Fails the test if there is none.
std::string replaced(std::string text, std::string_view from, std::string_view to);

struct Outcome {
  int code = -1;
  std::string out;
  std::string err;

  [[nodiscard]] Json json() const { return Json::parse(out); }
  /// Of all problems in the JSON output, those with this status.
  [[nodiscard]] std::vector<Json> candidates(const std::string& status) const;
};

/// Runs the real program in a folder of its own.
class Cli : public testing::Test {
 protected:
  Cli();
  ~Cli() override;

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ / name; }
  void write(const std::string& name, std::string_view content) const;
  [[nodiscard]] std::string read(const std::string& name) const;

  /// Starts `command` with the folder as its working directory.
  [[nodiscard]] pid_t start(const Words& command, const std::string& input = "") const;
  [[nodiscard]] Outcome finish(pid_t process) const;
  [[nodiscard]] Outcome tiletune(Words arguments, const std::string& input = "") const;

  static constexpr const char* program = TILETUNE_BUILD_FOLDER "/tiletune";

 private:
  std::filesystem::path folder_;
};

}  // namespace tiletune
