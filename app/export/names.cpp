#include "app/export/names.hpp"

#include <fmt/core.h>

#include "catalogue/text.hpp"
#include "tuner/hash.hpp"

namespace tiletune::exports {
namespace {

constexpr size_t longest_name = 100;

}  // namespace

std::string Names::make(std::string_view wanted, std::string_view identity) {
  std::string name;
  for (const char letter : lower_case(wanted.substr(0, longest_name))) {
    if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9')) {
      name += letter;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  name.erase(name.find_last_not_of('_') + 1);
  while (name.empty() || !taken_.insert(name).second) {
    name += (name.empty() ? "" : "_") + hash_of(identity).substr(0, 8);
  }
  return name;
}

std::string c_literal(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char letter : text) {
    // No comment may end here, and no trigraph begin.
    const bool is_plain = letter >= ' ' && letter <= '~' &&
                          std::string_view("\"\\*?").find(static_cast<char>(letter)) == std::string_view::npos;
    literal += is_plain ? std::string(1, static_cast<char>(letter)) : fmt::format("\\{:03o}", letter);
  }
  return literal + '"';
}

}  // namespace tiletune::exports
