#pragma once

#include "kernels/strategy.hpp"

namespace tiletune::conv {

Strategy unit_strategy();
Strategy packed_strategy();
Strategy planar_strategy();
Strategy staged_strategy();
Strategy mma_strategy();
Strategy wgmma_strategy();
Strategy patch_strategy();
Strategy patch_gradient_strategy();

/// A matmul strategy for 1×1 convolutions. By default it has those of its tilings that agree with `part`.
Strategy pointwise_strategy(const Strategy& matmul, const std::string& part);

std::vector<Strategy> strategies();

}  // namespace tiletune::conv
