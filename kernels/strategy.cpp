#include "kernels/strategy.hpp"

#include "kernels/matmul/strategies.hpp"
#include "kernels/reduce/strategies.hpp"
#include "kernels/vendor/strategies.hpp"

namespace tiletune {

const std::vector<Strategy>& built_in_strategies() {
  static const std::vector<Strategy> all{
      matmul::unit_strategy(),            //
      matmul::packed_strategy(),          //
      matmul::dots_strategy(),            //
      matmul::staged_strategy(),          //
      matmul::mma_strategy(),             //
      matmul::wgmma_strategy(),           //
      matmul::skinny_strategy(),          //
      matmul::batched_strategy(),         //
      vendor::cublaslt_strategy(),        //
      vendor::onednn_strategy("matmul"),  //
      reduce::rows_strategy(),            //
      reduce::columns_strategy(),         //
      reduce::short_rows_strategy(),      //
      reduce::topk_registers_strategy(),  //
      reduce::topk_plane_strategy(),      //
      reduce::topk_threshold_strategy(),  //
      reduce::topk_radix_strategy(),      //
      vendor::cub_strategy(),             //
      vendor::onednn_strategy("reduce"),
  };
  return all;
}

}  // namespace tiletune
