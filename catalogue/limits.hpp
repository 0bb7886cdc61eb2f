#pragma once

#include <string>

#include "catalogue/errors.hpp"

namespace tiletune {

constexpr size_t longest_line = 8192;
constexpr size_t deepest_nesting = 16;
constexpr int most_problems = 1'000'000;

inline void check_problem_count(double count, const std::string& place) {
  if (count > most_problems) {
    throw InputError("{}: this makes more than the limit of {} problems; split the catalogue", place, most_problems);
  }
}

}  // namespace tiletune
