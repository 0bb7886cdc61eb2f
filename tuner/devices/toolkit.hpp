#pragma once

#include <filesystem>

namespace tiletune {

/// NVIDIA's compilers, from a CUDA Toolkit or from their wheels.
struct Toolkit {
  std::filesystem::path nvcc;
  /// These two are of one release, whose code the driver can load. It may be older than nvcc's.
  std::filesystem::path ptxas;
  std::filesystem::path nvrtc;
};

/// `for_driver` is whether the code will run on a card. Throws a MachineError with the command that installs them.
const Toolkit& find_toolkit(bool for_driver);

}  // namespace tiletune
