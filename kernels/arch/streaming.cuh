#pragma once

#include "kernels/arch/memory.cuh"

// Stores that pass the CPU's caches, and so need not read the memory that they replace.
namespace tiletune::arch {

/// The address must be aligned to `Bytes`. Where there is no such instruction, this is a plain store.
template <int Bytes>
inline void stream_words(void* to, const Words<Bytes>& words) {
#ifdef __AVX__
  if constexpr (Bytes >= 16) {
    asm("vmovntdq %1, %0" : "=m"(*static_cast<decltype(words.at)*>(to)) : "v"(words.at));
    return;
  }
#endif
  store_words(to, words);
}

/// Makes this thread's streamed stores visible before any later one.
inline void finish_streaming() {
#ifdef __AVX__
  asm volatile("sfence" ::: "memory");
#endif
}

}  // namespace tiletune::arch
