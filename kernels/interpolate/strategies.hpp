#pragma once

#include "kernels/strategy.hpp"

namespace tiletune::interpolate {

std::vector<Strategy> strategies();

}  // namespace tiletune::interpolate
