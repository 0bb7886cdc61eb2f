#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tuner/system/channel.hpp"

namespace tiletune {

struct ProgramOutput {
  bool succeeded = false;
  std::string text;  ///< Standard output and standard error, or why the program did not start.
};

/// Runs a program from the PATH to its end. No shell is involved.
ProgramOutput run_program(const std::vector<std::string>& command);

/// This program, started again in another role. It dies with this object or this process, and its children with it.
class Helper {
 public:
  explicit Helper(const std::string& role);
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper() { stop(); }

  [[nodiscard]] const Channel& channel() const { return channel_; }
  /// Ends the helper if it is still running, and says how it ended: "Segmentation fault".
  std::string stop();

 private:
  pid_t process_ = 0;
  Channel channel_{Descriptor()};
};

/// The role that a Helper was given, if these are the arguments of one.
std::optional<std::string> helper_role(int count, char** arguments);

/// The helper's side: answers each message, until the parent is gone.
[[noreturn]] void serve_parent(const std::function<std::string(Message)>& answer);

}  // namespace tiletune
