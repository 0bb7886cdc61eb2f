#pragma once

// Device code has two targets: TILETUNE_CUDA, for a card or the emulator, and TILETUNE_CPU, which is also what host
// code sees. It includes no standard header: NVRTC has none, and each would slow down every compilation.

#ifdef __CUDACC__
#define TILETUNE_CUDA
#define TILETUNE_DEVICE __device__ __forceinline__
#define TILETUNE_UNROLL _Pragma("unroll")
#define TILETUNE_UNROLL_ON_GPU _Pragma("unroll")
#define TILETUNE_NO_UNROLL _Pragma("unroll 1")
#define TILETUNE_KERNEL(units, residents) __global__ void __launch_bounds__(units, residents)
#else
#define TILETUNE_CPU
#ifndef __grid_constant__
#define __grid_constant__  // NOLINT(bugprone-reserved-identifier): CUDA's keyword.
#endif
#define TILETUNE_DEVICE inline
#define TILETUNE_UNROLL _Pragma("GCC unroll 128")
#define TILETUNE_UNROLL_ON_GPU _Pragma("GCC unroll 1")
#define TILETUNE_NO_UNROLL _Pragma("GCC unroll 1")
#define TILETUNE_KERNEL(units, residents) [[gnu::flatten]] void
#endif

namespace tiletune {

using Index = long long;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;

constexpr int plane_size = 32;
constexpr u32 whole_plane = 0xFFFFFFFF;

template <class A, class B>
constexpr bool same_type = false;
template <class A>
constexpr bool same_type<A, A> = true;

template <bool First, class A, class B>
struct Chosen {
  using Type = A;
};
template <class A, class B>
struct Chosen<false, A, B> {
  using Type = B;
};
template <bool First, class A, class B>
using Choice = typename Chosen<First, A, B>::Type;

template <class A, class B>
constexpr auto least(A a, B b) {
  return b < a ? b : a;
}

template <class A, class B>
constexpr auto greatest(A a, B b) {
  return a < b ? b : a;
}

template <class A, class B>
constexpr auto ceil_div(A count, B size) {
  return (count + size - 1) / size;
}

template <class A, class B>
constexpr auto round_up(A count, B size) {
  return ceil_div(count, size) * size;
}

}  // namespace tiletune
