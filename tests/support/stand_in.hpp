#pragma once

#include "tests/support/cli.hpp"

namespace tiletune {

constexpr const char* stand_in_folder = TILETUNE_BUILD_FOLDER "/stand-in";

inline bool has_stand_in() { return std::filesystem::exists(stand_in_folder + std::string("/libcuda.so.1")); }

/// A command that finds the stand-in in place of CUDA. Its cards are small, so that probes and races are.
inline Words on_stand_in(Words command, const std::string& cards = "90:2") {
  command.insert(command.begin(),
                 {"env", std::string("LD_LIBRARY_PATH=") + stand_in_folder, "TILETUNE_STAND_IN=" + cards});
  return command;
}

}  // namespace tiletune
