#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalogue/problem.hpp"

namespace tiletune {

/// This process's share of the problems.
struct Shard {
  int index = 0;
  int count = 1;
  bool is_automatic = false;  ///< It was taken from Slurm or MPI.
  int local_rank = 0;         ///< Among the shards on this machine.

  /// Reads `I/N` or `auto`. Throws an InputError.
  static Shard parse(const std::string& text);

  /// A problem's shard depends on its line alone, and not on its name, its place or its company.
  void keep_share(std::vector<Problem>& problems) const;

  /// Automatic shards all have the same command line, so each puts its number into the names of its files.
  [[nodiscard]] std::string own_file(const std::string& path) const;
};

}  // namespace tiletune
