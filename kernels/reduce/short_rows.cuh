#pragma once

#include "kernels/arch/async_copy.cuh"
#include "kernels/reduce/outputs.cuh"
#include "kernels/tile/line_io.cuh"

namespace tiletune::reduce {

/// For short rows that follow each other in memory, at any length. A cube copies a run of them into shared memory
/// in whole lines, and each unit then folds `Config::turns` rows from there.
template <class Config>
TILETUNE_KERNEL(Config::units, 1)
short_rows(const typename Config::Input* x, typename Config::Output* values, u32* indices, u32* workspace,
           const __grid_constant__ Job job) {
  using Input = typename Config::Input;
  constexpr int line = 16 / sizeof(Input);
  const Index first_row = Index{arch::cube_index()} * Config::units * Config::turns;
  const auto rows = static_cast<int>(least(job.rows - first_row, Config::units * Config::turns));
  const auto pitch = static_cast<int>(job.strides[0].x);
  const auto length = static_cast<int>(job.length);
  auto* staged = reinterpret_cast<Input*>(arch::shared_memory());

  const int elements = ((rows - 1) * pitch) + length;
  for (int at = arch::unit_index() * line; at < elements; at += Config::units * line) {
    arch::copy_async(staged + at, x + (first_row * pitch) + at, least(elements - at, line) * sizeof(Input));
  }
  arch::commit_copies();
  arch::wait_copies<0>();
  arch::sync_cube();

  for (int row = arch::unit_index(); row < rows; row += Config::units) {
    Fold<Config> fold;
    for (int position = 0; position < length; ++position) {
      fold.add(tile::load_line<1>(staged + (row * pitch) + position), position);
    }
    Outputs<Config>{values, indices, workspace, job}.finish(job.place_of<1>(first_row + row), fold);
  }
}

}  // namespace tiletune::reduce
