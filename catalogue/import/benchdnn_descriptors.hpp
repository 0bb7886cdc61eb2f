#pragma once

#include "catalogue/import/entry.hpp"

namespace tiletune::import::benchdnn {

/// One value of each option that holds for a descriptor, by the option's name.
using Choices = std::map<std::string, std::string>;

/// The drivers that could read this descriptor, of conv, resampling, matmul and reduction.
std::vector<std::string> possible_drivers(std::string_view text);

Entry translate(const std::string& driver, std::string_view text, const Choices& choices);

}  // namespace tiletune::import::benchdnn
