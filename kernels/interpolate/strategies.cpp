#include "kernels/interpolate/strategies.hpp"

#include "kernels/vendor/strategies.hpp"

namespace tiletune::interpolate {

std::vector<Strategy> strategies() {
  return {
      direct_strategy(),                       //
      sliding_strategy(),                      //
      sliding_gradient_strategy(),             //
      pixels_strategy(),                       //
      blended_strategy(),                      //
      vendor::onednn_strategy("interpolate"),  //
  };
}

}  // namespace tiletune::interpolate
