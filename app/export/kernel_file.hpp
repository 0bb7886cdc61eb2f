#pragma once

#include "app/export/winners.hpp"

namespace tiletune::exports {

struct KernelFile {
  std::string declarations;  ///< For the folder's C header.
  std::string source;        ///< It includes none but the system's and CUDA's headers.
};

/// The plan of a built-in winner, behind the functions `tiletune_NAME_launch` and `tiletune_NAME_workspace_bytes`.
KernelFile kernel_file(const std::string& name, const Winner& winner);

}  // namespace tiletune::exports
