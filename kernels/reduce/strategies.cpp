#include "kernels/reduce/strategies.hpp"

#include "kernels/vendor/strategies.hpp"

namespace tiletune::reduce {

std::vector<Strategy> strategies() {
  return {
      rows_strategy(),                    //
      columns_strategy(),                 //
      short_rows_strategy(),              //
      lanes_strategy(),                   //
      topk_registers_strategy(),          //
      topk_plane_strategy(),              //
      topk_threshold_strategy(),          //
      topk_sieve_strategy(),              //
      topk_radix_strategy(),              //
      vendor::cub_strategy(),             //
      vendor::onednn_strategy("reduce"),  //
  };
}

}  // namespace tiletune::reduce
