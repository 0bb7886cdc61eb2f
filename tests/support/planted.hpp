#pragma once

#include "tests/support/cli.hpp"

namespace tiletune {

/// A small change to one of the correct kernels in tests/kernels/sources, or to its manifest.
struct PlantedFault {
  std::string name;
  std::string kernel;
  std::string from;
  std::string to;
  std::string status;
  std::string finding;  ///< A pattern, in which @ is the line of the change.
};

/// Gates a kernel as a user would, with no option but the output's format.
class Planted : public Cli {
 protected:
  Outcome gate(const std::string& kernel, const std::string& from = "", const std::string& to = "",
               const Words& more = {});
  /// With @ replaced by the line that the last gate changed.
  [[nodiscard]] std::string at_change(const std::string& pattern) const;

 private:
  int64_t changed_line_ = 0;
};

class PlantedFaults : public Planted, public testing::WithParamInterface<PlantedFault> {};

inline std::string name_of_fault(const testing::TestParamInfo<PlantedFault>& info) { return info.param.name; }

}  // namespace tiletune
