#include "kernels/strategy.hpp"

#include "kernels/conv/strategies.hpp"
#include "kernels/matmul/strategies.hpp"
#include "kernels/reduce/strategies.hpp"
#include "kernels/vendor/strategies.hpp"

namespace tiletune {

const std::vector<Strategy>& built_in_strategies() {
  static const std::vector<Strategy> all{
      matmul::unit_strategy(),                                                           //
      matmul::packed_strategy(),                                                         //
      matmul::dots_strategy(),                                                           //
      matmul::staged_strategy(),                                                         //
      matmul::mma_strategy(),                                                            //
      matmul::wgmma_strategy(),                                                          //
      matmul::skinny_strategy(),                                                         //
      matmul::batched_strategy(),                                                        //
      vendor::cublaslt_strategy(),                                                       //
      vendor::onednn_strategy("matmul"),                                                 //
      conv::unit_strategy(),                                                             //
      conv::staged_strategy(),                                                           //
      conv::mma_strategy(),                                                              //
      conv::wgmma_strategy(),                                                            //
      conv::patch_strategy(),                                                            //
      conv::patch_gradient_strategy(),                                                   //
      conv::pointwise_strategy(matmul::packed_strategy(), "transposed=0"),               //
      conv::pointwise_strategy(matmul::staged_strategy(), "rows=128,unit_columns=8"),    //
      conv::pointwise_strategy(matmul::mma_strategy(), "plane_rows=64,depth_bytes=64"),  //
      conv::pointwise_strategy(matmul::wgmma_strategy(), "band=8"),                      //
      vendor::cudnn_strategy(),                                                          //
      vendor::onednn_strategy("conv"),                                                   //
      reduce::rows_strategy(),                                                           //
      reduce::columns_strategy(),                                                        //
      reduce::short_rows_strategy(),                                                     //
      reduce::topk_registers_strategy(),                                                 //
      reduce::topk_plane_strategy(),                                                     //
      reduce::topk_threshold_strategy(),                                                 //
      reduce::topk_radix_strategy(),                                                     //
      vendor::cub_strategy(),                                                            //
      vendor::onednn_strategy("reduce"),
  };
  return all;
}

}  // namespace tiletune
