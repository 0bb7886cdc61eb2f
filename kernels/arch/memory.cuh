#pragma once

#include "kernels/arch/lanes.cuh"

// Loads and stores of raw words. Compilers turn a masked load of a struct into a branch and split some struct stores,
// which can make a kernel three times slower.
namespace tiletune::arch {

/// 2, 4, 8, 16, 32 or 64 bytes. Except on the CPU, their address must be aligned to as many, up to 16.
template <int Bytes>
struct Words {
  typename Lanes<u32, ceil_div(Bytes, 4)>::Type at;
};

#ifdef TILETUNE_CUDA

template <int Bytes>
TILETUNE_DEVICE Words<Bytes> load_words(const void* from) {
  if constexpr (Bytes == 2) {
    return {*static_cast<const u16*>(from)};
  } else if constexpr (Bytes == 4) {
    return {*static_cast<const u32*>(from)};
  } else if constexpr (Bytes == 8) {
    const uint2 pair = *static_cast<const uint2*>(from);
    return {pair.x, pair.y};
  } else {
    Words<Bytes> words;
    TILETUNE_UNROLL
    for (int i = 0; i < Bytes / 4; i += 4) {
      const uint4 quad = static_cast<const uint4*>(from)[i / 4];
      words.at[i] = quad.x;
      words.at[i + 1] = quad.y;
      words.at[i + 2] = quad.z;
      words.at[i + 3] = quad.w;
    }
    return words;
  }
}

template <int Bytes>
TILETUNE_DEVICE void store_words(void* to, const Words<Bytes>& words) {
  if constexpr (Bytes == 2) {
    *static_cast<u16*>(to) = static_cast<u16>(words.at[0]);
  } else if constexpr (Bytes == 4) {
    *static_cast<u32*>(to) = words.at[0];
  } else if constexpr (Bytes == 8) {
    *static_cast<uint2*>(to) = {words.at[0], words.at[1]};
  } else {
    TILETUNE_UNROLL
    for (int i = 0; i < Bytes / 4; i += 4) {
      static_cast<uint4*>(to)[i / 4] = {words.at[i], words.at[i + 1], words.at[i + 2], words.at[i + 3]};
    }
  }
}

/// One predicated load of global memory that this launch does not write, or zeros.
template <int Bytes>
TILETUNE_DEVICE Words<Bytes> load_words_if(bool inside, const void* from) {
  Words<Bytes> words{};
  u32* at = words.at;
  const int mask = inside;
  if constexpr (Bytes == 2) {
    asm("{.reg .pred p; setp.ne.b32 p, %2, 0; @p ld.global.nc.u16 %0, [%1];}" : "+r"(at[0]) : "l"(from), "r"(mask));
  } else if constexpr (Bytes == 4) {
    asm("{.reg .pred p; setp.ne.b32 p, %2, 0; @p ld.global.nc.u32 %0, [%1];}" : "+r"(at[0]) : "l"(from), "r"(mask));
  } else if constexpr (Bytes == 8) {
    asm("{.reg .pred p; setp.ne.b32 p, %3, 0; @p ld.global.nc.v2.u32 {%0, %1}, [%2];}"
        : "+r"(at[0]), "+r"(at[1])
        : "l"(from), "r"(mask));
  } else {
    TILETUNE_UNROLL
    for (int i = 0; i < Bytes / 4; i += 4) {
      asm("{.reg .pred p; setp.ne.b32 p, %5, 0; @p ld.global.nc.v4.u32 {%0, %1, %2, %3}, [%4];}"
          : "+r"(at[i]), "+r"(at[i + 1]), "+r"(at[i + 2]), "+r"(at[i + 3])
          : "l"(static_cast<const u32*>(from) + i), "r"(mask));
    }
  }
  return words;
}

#else

template <int Bytes>
inline Words<Bytes> load_words(const void* from) {
  Words<Bytes> words{};
  __builtin_memcpy(&words.at, from, Bytes);
  return words;
}

template <int Bytes>
inline void store_words(void* to, const Words<Bytes>& words) {
  __builtin_memcpy(to, &words.at, Bytes);
}

template <int Bytes>
inline Words<Bytes> load_words_if(bool inside, const void* from) {
  return inside ? load_words<Bytes>(from) : Words<Bytes>{};
}

#endif

/// Asks for global memory to be brought into the second-level cache.
TILETUNE_DEVICE void prefetch_if([[maybe_unused]] bool inside, [[maybe_unused]] const void* address) {
#if defined(TILETUNE_CUDA)
  asm volatile("{.reg .pred p; setp.ne.b32 p, %1, 0; @p prefetch.global.L2 [%0];}" ::"l"(address), "r"(int{inside}));
#elif defined(TILETUNE_CPU)
  __builtin_prefetch(address, 0, 2);  // It cannot fault.
#endif
}

/// On x86, a store of an aligned vector that neither reads nor fills the cache. `finish_streams` must follow.
template <int Bytes>
TILETUNE_DEVICE void stream_words(void* to, const Words<Bytes>& words) {
#if defined(TILETUNE_CPU) && defined(__AVX__)
  if constexpr (Bytes >= 16) {
    asm("vmovntps %1, %0" : "=m"(*static_cast<Words<Bytes>*>(to)) : "v"(words.at));
    return;
  }
#endif
  store_words(to, words);
}

TILETUNE_DEVICE void finish_streams() {
#if defined(TILETUNE_CPU) && defined(__AVX__)
  asm volatile("sfence" ::: "memory");
#endif
}

/// The first `present` of a run of elements at any stride in global memory, and then zeros.
template <int Bytes, class T>
TILETUNE_DEVICE Words<Bytes> gather_words(const T* first, Index stride, Index present) {
  constexpr int size = sizeof(T);
  Words<Bytes> words{};
  TILETUNE_UNROLL
  for (int i = 0; i < Bytes / size; ++i) {
    words.at[i * size / 4] |= load_words_if<size>(i < present, first + (i * stride)).at[0] << (i * size % 4 * 8);
  }
  return words;
}

}  // namespace tiletune::arch
