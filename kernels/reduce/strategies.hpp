#pragma once

#include "kernels/strategy.hpp"

namespace tiletune::reduce {

Strategy rows_strategy();
Strategy columns_strategy();
Strategy short_rows_strategy();
Strategy lanes_strategy();
Strategy topk_registers_strategy();
Strategy topk_plane_strategy();
Strategy topk_threshold_strategy();
Strategy topk_sieve_strategy();
Strategy topk_radix_strategy();

std::vector<Strategy> strategies();

}  // namespace tiletune::reduce
