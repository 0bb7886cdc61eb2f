#pragma once

#include "kernels/reduce/across.cuh"
#include "kernels/reduce/outputs.cuh"

namespace tiletune::reduce {

/// For the CPU and short rows, which would hardly fill a line along them. Each lane takes a whole row.
template <class Config>
TILETUNE_KERNEL(1, 1)
lanes(const typename Config::Input* x, typename Config::Output* values, u32* indices, u32* workspace, const Job job) {
  const Outputs<Config> outputs{values, indices, workspace, job};
  for_each_line_of_rows<Config>(job, [&](const Place& place, Index present) {
    Fold<Config, Config::line> fold;
    walk_across<Config>(x + place.x, job, present,
                        [&](const auto& elements, u32 position) { fold.add(elements, position); });
    const Fold<Config, Config::line> finished = fold;
    for (int lane = 0; lane < least(present, Config::line); ++lane) {
      outputs.finish(place.moved(job.strides[0], lane),
                     {.values = {finished.values.at[lane]}, .positions = {finished.positions.at[lane]}});
    }
  });
}

}  // namespace tiletune::reduce
