#pragma once

#include "kernels/arch/target.cuh"

// Where a unit stands in its launch. Built-in kernels use the x axes only, which have no limit of 65,535.
namespace tiletune::arch {

/// On the CPU a cube is one call on one thread, which is told this.
struct CpuCube {
  u32 index;
  u32 count;
  int units;
  unsigned char* shared;
};

#ifdef TILETUNE_CPU

inline thread_local CpuCube this_cube;

inline u32 cube_index() { return this_cube.index; }
inline u32 cube_count() { return this_cube.count; }
inline int unit_count() { return this_cube.units; }
inline unsigned char* shared_memory() { return this_cube.shared; }
inline void sync_cube() {}

/// A phase between barriers: each unit runs `body(unit)`. On the CPU this is a loop.
template <class Body>
void units(Body body) {
  for (int unit = 0, count = unit_count(); unit < count; ++unit) {
    body(unit);
  }
}

#else

TILETUNE_DEVICE u32 cube_index() { return blockIdx.x; }
TILETUNE_DEVICE u32 cube_count() { return gridDim.x; }
TILETUNE_DEVICE int unit_count() { return static_cast<int>(blockDim.x); }
TILETUNE_DEVICE int unit_index() { return static_cast<int>(threadIdx.x); }
TILETUNE_DEVICE int plane_index() { return static_cast<int>(threadIdx.x / plane_size); }
TILETUNE_DEVICE int lane_index() { return static_cast<int>(threadIdx.x % plane_size); }
TILETUNE_DEVICE void sync_cube() { __syncthreads(); }

template <class Body>
TILETUNE_DEVICE void units(Body body) {
  body(unit_index());
}

/// The cube's dynamic shared memory, 16-byte aligned.
TILETUNE_DEVICE unsigned char* shared_memory() {
  extern __shared__ __align__(16) unsigned char tiletune_shared_memory[];
  return tiletune_shared_memory;
}

/// The 32-bit address by which instructions name a place in shared memory.
TILETUNE_DEVICE u32 shared_address(const void* pointer) { return static_cast<u32>(__cvta_generic_to_shared(pointer)); }

/// Named barrier 1 to 15: waits until `units` units, whole planes, have synchronised or arrived.
TILETUNE_DEVICE void sync_named(int barrier, int units) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(units) : "memory");
}

/// Counts towards a named barrier without waiting for it.
TILETUNE_DEVICE void arrive_named(int barrier, int units) {
  asm volatile("bar.arrive %0, %1;" ::"r"(barrier), "r"(units) : "memory");
}

#endif

/// A phase in which the cube's units share the indices below `count`.
template <class Body>
TILETUNE_DEVICE void for_each_index(Index count, Body body) {
#ifdef TILETUNE_CPU
  for (Index index = 0; index < count; ++index) {
#else
  for (Index index = unit_index(); index < count; index += unit_count()) {
#endif
    body(index);
  }
}

/// For a counter that only this cube uses. Returns its old value.
TILETUNE_DEVICE u32 atomic_increment(u32* counter) {
#ifdef TILETUNE_CPU
  return (*counter)++;
#else
  return atomicAdd(counter, 1U);
#endif
}

}  // namespace tiletune::arch
