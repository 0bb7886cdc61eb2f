#pragma once

#include "kernels/strategy.hpp"

namespace tiletune::depthwise {

Strategy patch_strategy();
Strategy slide_strategy();
Strategy staged_strategy();
Strategy banded_strategy();

std::vector<Strategy> strategies();

}  // namespace tiletune::depthwise
