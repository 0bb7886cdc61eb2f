#pragma once

#include "kernels/strategy.hpp"

namespace tiletune::depthwise {

std::vector<Strategy> strategies();

}  // namespace tiletune::depthwise
