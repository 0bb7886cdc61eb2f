#include "kernels/depthwise/strategies.hpp"

namespace tiletune::depthwise {

std::vector<Strategy> strategies() { return {}; }

}  // namespace tiletune::depthwise
