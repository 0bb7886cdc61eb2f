#include "kernels/strategy.hpp"

#include "kernels/conv/strategies.hpp"
#include "kernels/depthwise/strategies.hpp"
#include "kernels/interpolate/strategies.hpp"
#include "kernels/matmul/strategies.hpp"
#include "kernels/reduce/strategies.hpp"

namespace tiletune {

const std::vector<Strategy>& built_in_strategies() {
  static const std::vector<Strategy> all = [] {
    std::vector<Strategy> found;
    for (const auto family :
         {matmul::strategies, conv::strategies, depthwise::strategies, reduce::strategies, interpolate::strategies}) {
      std::ranges::move(family(), std::back_inserter(found));
    }
    return found;
  }();
  return all;
}

}  // namespace tiletune
