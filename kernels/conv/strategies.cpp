#include "kernels/conv/strategies.hpp"

#include "kernels/matmul/strategies.hpp"
#include "kernels/vendor/strategies.hpp"

namespace tiletune::conv {

std::vector<Strategy> strategies() {
  return {
      unit_strategy(),                                                             //
      packed_strategy(),                                                           //
      planar_strategy(),                                                           //
      staged_strategy(),                                                           //
      mma_strategy(),                                                              //
      wgmma_strategy(),                                                            //
      patch_strategy(),                                                            //
      patch_gradient_strategy(),                                                   //
      pointwise_strategy(matmul::packed_strategy(), "transposed=0"),               //
      pointwise_strategy(matmul::staged_strategy(), "rows=128,unit_columns=8"),    //
      pointwise_strategy(matmul::mma_strategy(), "plane_rows=64,depth_bytes=64"),  //
      pointwise_strategy(matmul::wgmma_strategy(), "band=8"),                      //
      vendor::cudnn_strategy(),                                                    //
      vendor::onednn_strategy("conv"),                                             //
  };
}

}  // namespace tiletune::conv
