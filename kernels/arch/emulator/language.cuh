#pragma once

#include "kernels/arch/emulator/calls.hpp"

// The core of CUDA C++ for the host compiler: keywords, indices, barriers, exchanges and atomics.

// With everything inlined, each access is instrumented, even the copy of a returned struct.
#define __global__ __attribute__((flatten, noinline))
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// The wide spacing keeps a stray index from landing in the next array.
#define __shared__ __attribute__((aligned(65536), used)) thread_local

using uint3 = tiletune::emulator::Triple;

// The emulator changes these when it switches units, so to any one unit they are constant.
#pragma GCC visibility push(default)
extern const uint3 threadIdx __asm("tiletune_unit_index");
extern const uint3 blockIdx __asm("tiletune_cube_index");
extern const uint3 blockDim __asm("tiletune_cube_size");
extern const uint3 gridDim __asm("tiletune_grid_size");
#pragma GCC visibility pop
constexpr int warpSize = 32;

namespace tiletune::emulator {

inline int lane() {
  return static_cast<int>((threadIdx.x + (blockDim.x * (threadIdx.y + (blockDim.y * threadIdx.z)))) % 32);
}

template <class T>
inline unsigned long long to_bits(T value) {
  static_assert(sizeof(T) <= sizeof(unsigned long long));
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof(T));
  return bits;
}

template <class T>
inline T from_bits(unsigned long long bits) {
  T value;
  __builtin_memcpy(static_cast<void*>(&value), &bits, sizeof(T));
  return value;
}

template <class T, class Update>
inline T atomically(T* address, Update update) {
  const T old = from_bits<T>(begin_atomic(address, sizeof(T)));
  end_atomic(address, sizeof(T), to_bits(static_cast<T>(update(old))));
  return old;
}

/// Leaves the type to the other parameters, so that `atomicAdd(&unsigned_counter, 1)` compiles.
template <class T>
struct Identity {
  using Type = T;
};
template <class T>
using Like = typename Identity<T>::Type;

}  // namespace tiletune::emulator

inline void __syncthreads(int line = __builtin_LINE()) { tiletune::emulator::sync_cube(line, false); }
inline int __syncthreads_count(int predicate, int line = __builtin_LINE()) {
  return tiletune::emulator::sync_cube(line, predicate != 0);
}
inline int __syncthreads_or(int predicate, int line = __builtin_LINE()) {
  return static_cast<int>(tiletune::emulator::sync_cube(line, predicate != 0) != 0);
}
inline int __syncthreads_and(int predicate, int line = __builtin_LINE()) {
  return static_cast<int>(tiletune::emulator::sync_cube(line, predicate == 0) == 0);
}
inline void __syncwarp(unsigned mask = ~0U) { tiletune::emulator::sync_plane(mask); }
inline void __threadfence_block() { tiletune::emulator::fence(tiletune::emulator::Scope::cube); }
inline void __threadfence() { tiletune::emulator::fence(tiletune::emulator::Scope::device); }
inline void __trap() { tiletune::emulator::stop(tiletune::emulator::Stop::trap, ""); }
inline unsigned long __cvta_generic_to_shared(const void* pointer) {
  return tiletune::emulator::shared_address(pointer);
}

template <class T>
inline T __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  namespace e = tiletune::emulator;
  return e::from_bits<T>(e::shuffle(mask, e::to_bits(value), (e::lane() & -width) | (source & (width - 1))));
}
template <class T>
inline T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  const int own = tiletune::emulator::lane() & (width - 1);
  const int source = own - static_cast<int>(delta);
  return __shfl_sync(mask, value, source < 0 ? own : source, width);
}
template <class T>
inline T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  const int own = tiletune::emulator::lane() & (width - 1);
  const int source = own + static_cast<int>(delta);
  return __shfl_sync(mask, value, source >= width ? own : source, width);
}
template <class T>
inline T __shfl_xor_sync(unsigned mask, T value, int lane_mask, int width = warpSize) {
  const int own = tiletune::emulator::lane();
  const int source = own ^ lane_mask;
  return __shfl_sync(mask, value, source > (own | (width - 1)) ? own : source);
}
inline unsigned __ballot_sync(unsigned mask, int predicate) { return tiletune::emulator::ballot(mask, predicate != 0); }
inline int __any_sync(unsigned mask, int predicate) { return static_cast<int>(__ballot_sync(mask, predicate) != 0); }
inline int __all_sync(unsigned mask, int predicate) {
  return static_cast<int>(tiletune::emulator::ballot(mask, predicate == 0) == 0);
}
template <class T>
inline unsigned __match_any_sync(unsigned mask, T value) {
  return tiletune::emulator::match(mask, tiletune::emulator::to_bits(value));
}
inline unsigned __activemask() { return tiletune::emulator::active_lanes(); }

#define TILETUNE_REDUCE(name, expression)                                                      \
  template <class T>                                                                           \
  inline T __reduce_##name##_sync(unsigned mask, T value) {                                    \
    return static_cast<T>(tiletune::emulator::reduce(mask, value, [](unsigned x, unsigned y) { \
      const auto a = static_cast<T>(x);                                                        \
      const auto b = static_cast<T>(y);                                                        \
      return static_cast<unsigned>(expression);                                                \
    }));                                                                                       \
  }
TILETUNE_REDUCE(add, a + b)
TILETUNE_REDUCE(min, a < b ? a : b)
TILETUNE_REDUCE(max, a < b ? b : a)
TILETUNE_REDUCE(and, (a & b))
TILETUNE_REDUCE(or, a | b)
TILETUNE_REDUCE(xor, a ^ b)
#undef TILETUNE_REDUCE

#define TILETUNE_ATOMIC(name, expression)                                                                 \
  template <class T>                                                                                      \
  inline T atomic##name(T* address, tiletune::emulator::Like<T> value) {                                  \
    return tiletune::emulator::atomically(address, [=]([[maybe_unused]] T old) { return (expression); }); \
  }                                                                                                       \
  template <class T>                                                                                      \
  inline T atomic##name##_block(T* address, tiletune::emulator::Like<T> value) {                          \
    return atomic##name(address, value);                                                                  \
  }
TILETUNE_ATOMIC(Add, old + value)
TILETUNE_ATOMIC(Sub, old - value)
TILETUNE_ATOMIC(Exch, value)
TILETUNE_ATOMIC(Min, value < old ? value : old)
TILETUNE_ATOMIC(Max, old < value ? value : old)
TILETUNE_ATOMIC(And, (old & value))
TILETUNE_ATOMIC(Or, old | value)
TILETUNE_ATOMIC(Xor, old ^ value)
TILETUNE_ATOMIC(Inc, old >= value ? 0 : old + 1)
TILETUNE_ATOMIC(Dec, old == 0 || old > value ? value : old - 1)
#undef TILETUNE_ATOMIC

template <class T>
inline T atomicCAS(T* address, tiletune::emulator::Like<T> expected, tiletune::emulator::Like<T> value) {
  return tiletune::emulator::atomically(address, [=](T old) { return old == expected ? value : old; });
}

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __clz(int bits) { return bits == 0 ? 32 : __builtin_clz(static_cast<unsigned>(bits)); }
