#include "kernels/interpolate/strategies.hpp"

namespace tiletune::interpolate {

std::vector<Strategy> strategies() { return {}; }

}  // namespace tiletune::interpolate
