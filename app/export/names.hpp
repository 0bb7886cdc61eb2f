#pragma once

#include <set>
#include <string>
#include <string_view>

namespace tiletune::exports {

/// Makes users' names into ones that suit both C and any file system: short, in lower case, and all different.
class Names {
 public:
  /// `identity` decides the suffix of a name that is taken.
  std::string make(std::string_view wanted, std::string_view identity);

 private:
  std::set<std::string> taken_;
};

/// Any text as a string literal of C.
std::string c_literal(std::string_view text);

}  // namespace tiletune::exports
