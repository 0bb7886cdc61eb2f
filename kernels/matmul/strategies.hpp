#pragma once

#include "kernels/strategy.hpp"

namespace tiletune::matmul {

Strategy unit_strategy();
Strategy packed_strategy();
Strategy in_place_strategy();
Strategy dots_strategy();
Strategy staged_strategy();
Strategy mma_strategy();
Strategy wgmma_strategy();
Strategy skinny_strategy();
Strategy batched_strategy();

std::vector<Strategy> strategies();

}  // namespace tiletune::matmul
