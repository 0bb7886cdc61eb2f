#include "kernels/depthwise/strategies.hpp"

namespace tiletune::depthwise {

std::vector<Strategy> strategies() {
  return {patch_strategy(), slide_strategy(), staged_strategy(), banded_strategy()};
}

}  // namespace tiletune::depthwise
