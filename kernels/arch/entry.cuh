#pragma once

#include "kernels/arch/cube.cuh"

// Lets the cpu device call any kernel as CUDA does: with the addresses of its arguments.
namespace tiletune::arch {

template <int... I>
struct Indices {};

template <int Count, int... I>
constexpr auto indices_below() {
  if constexpr (Count == 0) {
    return Indices<I...>{};
  } else {
    return indices_below<Count - 1, Count - 1, I...>();
  }
}

template <class... Parameters, int... I>
inline void call(void (*kernel)(Parameters...), [[maybe_unused]] void* const* arguments, Indices<I...> /*indices*/) {
  kernel(*static_cast<const Parameters*>(arguments[I])...);
}

template <class... Parameters>
inline void call(void (*kernel)(Parameters...), void* const* arguments) {
  call(kernel, arguments, indices_below<sizeof...(Parameters)>());
}

}  // namespace tiletune::arch

#define TILETUNE_ENTRY(...)                                                                            \
  extern "C" [[gnu::visibility("default")]] void tiletune_entry(void* const* arguments,                \
                                                                const tiletune::arch::CpuCube* cube) { \
    tiletune::arch::this_cube = *cube;                                                                 \
    tiletune::arch::call(__VA_ARGS__, arguments);                                                      \
  }
