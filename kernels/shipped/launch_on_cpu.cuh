#pragma once

#ifdef __CUDACC__
#error "This kernel was tuned for a CPU. Compile it as C++, as the CMakeLists.txt beside it does."
#endif

#include <errno.h>
#include <stdlib.h>

#include "kernels/arch/entry.cuh"

namespace tiletune::shipped {

/// One thread's stand-in for shared memory.
class Scratch {
 public:
  ~Scratch() { free(memory_); }

  /// Null, if there is too little memory.
  unsigned char* at_least(size_t bytes) {
    constexpr size_t page = 4096;
    if (memory_ == nullptr || bytes > size_) {
      free(memory_);
      size_ = round_up(bytes + 1, page);
      memory_ = static_cast<unsigned char*>(aligned_alloc(page, size_));
    }
    return memory_;
  }

 private:
  unsigned char* memory_ = nullptr;
  size_t size_ = 0;
};

inline thread_local Scratch scratch;

/// Returns 0 or ENOMEM, once all cubes have run. `arguments` holds the address of each.
template <class Kernel>
int launch(Kernel* kernel, u32 cubes, int units, int shared_bytes, const void** arguments, void* /*stream*/) {
  const u32 run = greatest(cubes / 256, 1U);
  int error = 0;
#pragma omp parallel for schedule(guided, run) reduction(max : error) if (cubes > 1)
  for (u32 index = 0; index < cubes; ++index) {
    arch::this_cube = {.index = index, .count = cubes, .units = units, .shared = scratch.at_least(shared_bytes)};
    if (arch::this_cube.shared == nullptr) {
      error = ENOMEM;
    } else {
      arch::call(kernel, const_cast<void**>(arguments));
    }
  }
  return error;
}

}  // namespace tiletune::shipped
