#include "kernels/strategy.hpp"

#include "kernels/matmul/strategies.hpp"
#include "kernels/vendor/strategies.hpp"

namespace tiletune {

const std::vector<Strategy>& built_in_strategies() {
  static const std::vector<Strategy> all{
      matmul::unit_strategy(),      //
      matmul::packed_strategy(),    //
      matmul::dots_strategy(),      //
      matmul::staged_strategy(),    //
      matmul::mma_strategy(),       //
      matmul::wgmma_strategy(),     //
      matmul::skinny_strategy(),    //
      matmul::batched_strategy(),   //
      vendor::cublaslt_strategy(),  //
      vendor::onednn_strategy("matmul"),
  };
  return all;
}

}  // namespace tiletune
