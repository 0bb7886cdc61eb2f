#include "kernels/matmul/strategies.hpp"

#include "kernels/vendor/strategies.hpp"

namespace tiletune::matmul {

std::vector<Strategy> strategies() {
  return {
      unit_strategy(),                    //
      packed_strategy(),                  //
      in_place_strategy(),                //
      dots_strategy(),                    //
      staged_strategy(),                  //
      mma_strategy(),                     //
      wgmma_strategy(),                   //
      skinny_strategy(),                  //
      batched_strategy(),                 //
      vendor::cublaslt_strategy(),        //
      vendor::onednn_strategy("matmul"),  //
  };
}

}  // namespace tiletune::matmul
