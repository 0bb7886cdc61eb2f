#pragma once

#include <map>
#include <string>
#include <string_view>

#include "catalogue/problem.hpp"

namespace tiletune::exports {

/// Short, in lower case, and fit for both C and any file system. It may be empty.
std::string plain_name(std::string_view text);

/// Plain names that all differ. Where several problems would have one, none gets it without a suffix: a caller of the
/// earlier export must fail to link, and not reach a kernel for another shape.
class Names {
 public:
  explicit Names(const std::vector<std::string>& all);

  [[nodiscard]] std::string of(const Problem& problem) const;

 private:
  std::map<std::string, int> uses_;
};

/// Any text as a string literal of C.
std::string c_literal(std::string_view text);

}  // namespace tiletune::exports
