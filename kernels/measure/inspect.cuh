#pragma once

#include "kernels/arch/cube.cuh"
#include "kernels/arch/memory.cuh"
#include "kernels/measure/judge.cuh"

// Comparisons on the GPU, so that an output travels to the host only when it is wrong. They set `*fault` to 1.
namespace tiletune::measure {

template <class Config>
TILETUNE_KERNEL(256, 1)
find_wrong(const typename Config::Output* stored, const float* expected, const float* magnitudes, Index count,
           float allowance, int* fault) {
  const Index step = Index{arch::cube_count()} * arch::unit_count();
  bool wrong = false;
  for (Index i = (Index{arch::cube_index()} * arch::unit_count()) + arch::unit_index(); i < count; i += step) {
    wrong |= !is_right(stored[i], expected[i], magnitudes[i], allowance);
  }
  if (wrong) {
    atomicExch(fault, 1);
  }
}

/// Both buffers are whole, aligned 16-byte lines.
template <class Config>
TILETUNE_KERNEL(256, 1)
find_changed(const u32* now, const u32* before, Index lines, int* fault) {
  const Index step = Index{arch::cube_count()} * arch::unit_count();
  u32 changed = 0;
  for (Index i = (Index{arch::cube_index()} * arch::unit_count()) + arch::unit_index(); i < lines; i += step) {
    const arch::Words<16> left = arch::load_words<16>(now + (4 * i));
    const arch::Words<16> right = arch::load_words<16>(before + (4 * i));
    TILETUNE_UNROLL
    for (int word = 0; word < 4; ++word) {
      changed |= left.at[word] ^ right.at[word];
    }
  }
  if (changed != 0) {
    atomicExch(fault, 1);
  }
}

}  // namespace tiletune::measure
