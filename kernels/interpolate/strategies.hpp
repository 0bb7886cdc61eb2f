#pragma once

#include "kernels/strategy.hpp"

namespace tiletune::interpolate {

Strategy direct_strategy();
Strategy sliding_strategy();
Strategy sliding_gradient_strategy();
Strategy pixels_strategy();
Strategy blended_strategy();

std::vector<Strategy> strategies();

}  // namespace tiletune::interpolate
