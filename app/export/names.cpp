#include "app/export/names.hpp"

#include <fmt/core.h>

#include "catalogue/text.hpp"
#include "tuner/hash.hpp"

namespace tiletune::exports {
namespace {

constexpr size_t longest_name = 100;

}  // namespace

std::string plain_name(std::string_view text) {
  std::string name;
  for (const char letter : lower_case(text.substr(0, longest_name))) {
    if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9')) {
      name += letter;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  name.erase(name.find_last_not_of('_') + 1);
  return name;
}

Names::Names(const std::vector<std::string>& all) {
  for (const std::string& name : all) {
    ++uses_[plain_name(name)];
  }
}

std::string Names::of(const Problem& problem) const {
  const std::string name = plain_name(problem.name);
  return uses_.at(name) == 1 && !name.empty() ? name
                                              : name + (name.empty() ? "" : "_") + hash_of(problem.line).substr(0, 12);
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
