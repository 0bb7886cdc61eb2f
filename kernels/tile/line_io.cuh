#pragma once

#include "kernels/arch/memory.cuh"
#include "kernels/arch/numbers.cuh"
#include "kernels/tile/line.cuh"

// Lines compute in f32, and are converted on their way from and to memory.
namespace tiletune::tile {

template <class T, int Width>
using Packed = arch::Words<sizeof(T) * Width>;

template <class T, int Width>
TILETUNE_DEVICE Line<float, Width> unpack_lanes(const Packed<T, Width>& packed) {
  Line<float, Width> line{};
  TILETUNE_UNROLL
  for (int lane = 0; lane < Width; ++lane) {
    if constexpr (sizeof(T) == 4) {
      line.at[lane] = float_from(packed.at[lane]);
    } else {
      line.at[lane] = widen(T{static_cast<u16>(packed.at[lane / 2] >> (lane % 2 * 16))});
    }
  }
  return line;
}

template <class T, int Width>
TILETUNE_DEVICE Packed<T, Width> pack_lanes(const Line<float, Width>& line) {
  Packed<T, Width> packed{};
  TILETUNE_UNROLL
  for (int word = 0; word < ceil_div(Width * static_cast<int>(sizeof(T)), 4); ++word) {
    if constexpr (sizeof(T) == 4) {
      packed.at[word] = bits_of(line.at[word]);
    } else if constexpr (Width == 1) {
      packed.at[word] = narrow<T>(line.at[0]).bits;
    } else {
      packed.at[word] = narrow_pair<T>(line.at[2 * word], line.at[(2 * word) + 1]);
    }
  }
  return packed;
}

#ifdef TILETUNE_CPU
template <class T, int Width>
inline Line<float, Width> unpack(const Packed<T, Width>& packed) {
  using Floats = typename Lanes<float, Width>::Type;
  if constexpr (Width > 1 && sizeof(T) == 4) {
    return {__builtin_bit_cast(Floats, packed.at)};
#ifdef __AVX2__
  } else if constexpr (Width == 8 && same_type<T, bf16>) {
    // g++ 12 would widen each half of the line by itself.
    const auto words = __builtin_ia32_pmovzxwd256(__builtin_bit_cast(Lanes<short, 8>::Type, packed.at));
    return {__builtin_bit_cast(Floats, words << 16)};
#endif
  } else if constexpr (Width > 1 && same_type<T, bf16>) {
    const auto halves = __builtin_bit_cast(typename Lanes<u16, Width>::Type, packed.at);
    return {__builtin_bit_cast(Floats, __builtin_convertvector(halves, typename Lanes<u32, Width>::Type) << 16)};
#ifdef __F16C__
  } else if constexpr (Width == 4) {
    const Lanes<u64, 2>::Type halves{__builtin_bit_cast(u64, packed.at)};
    return {__builtin_ia32_vcvtph2ps(__builtin_bit_cast(Lanes<short, 8>::Type, halves))};
  } else if constexpr (Width == 8) {
    return {__builtin_ia32_vcvtph2ps256(__builtin_bit_cast(Lanes<short, 8>::Type, packed.at))};
#endif
#ifdef __AVX512F__
  } else if constexpr (Width == 16) {
    constexpr int current_rounding = 4;
    const auto halves = __builtin_bit_cast(Lanes<short, 16>::Type, packed.at);
    return {__builtin_ia32_vcvtph2ps512_mask(halves, Floats{}, 0xFFFF, current_rounding)};
#endif
  } else {
    return unpack_lanes<T, Width>(packed);
  }
}

template <class T, int Width>
inline Packed<T, Width> pack(const Line<float, Width>& line) {
  using Result = Packed<T, Width>;
  if constexpr (Width > 1 && sizeof(T) == 4) {
    return __builtin_bit_cast(Result, line.at);
  } else if constexpr (Width > 1 && same_type<T, bf16>) {
    const auto bits = __builtin_bit_cast(typename Lanes<u32, Width>::Type, line.at);
    const auto rounded = (bits & 0x7FFFFFFF) > 0x7F800000 ? 0x7FFF : (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
    return __builtin_bit_cast(Result, __builtin_convertvector(rounded, typename Lanes<u16, Width>::Type));
#ifdef __F16C__
  } else if constexpr (Width == 4) {
    const auto words = __builtin_bit_cast(Lanes<u32, 4>::Type, __builtin_ia32_vcvtps2ph(line.at, 0));
    return {__builtin_shufflevector(words, words, 0, 1)};
  } else if constexpr (Width == 8) {
    return __builtin_bit_cast(Result, __builtin_ia32_vcvtps2ph256(line.at, 0));
#endif
#ifdef __AVX512F__
  } else if constexpr (Width == 16) {
    return __builtin_bit_cast(Result, __builtin_ia32_vcvtps2ph512_mask(line.at, 0, Lanes<short, 16>::Type{}, 0xFFFF));
#endif
  } else {
    return pack_lanes<T, Width>(line);
  }
}
#else
template <class T, int Width>
TILETUNE_DEVICE Line<float, Width> unpack(const Packed<T, Width>& packed) {
  return unpack_lanes<T, Width>(packed);
}

template <class T, int Width>
TILETUNE_DEVICE Packed<T, Width> pack(const Line<float, Width>& line) {
  return pack_lanes<T, Width>(line);
}
#endif

template <int Width>
TILETUNE_DEVICE Line<u32, Width> bits_in(const Line<float, Width>& line) {
  if constexpr (Line<float, Width>::is_vector) {
    return {pack<float>(line).at};
  } else {
    Line<u32, Width> bits{};
    TILETUNE_UNROLL
    for (int lane = 0; lane < Width; ++lane) {
      bits.at[lane] = bits_of(line.at[lane]);
    }
    return bits;
  }
}

template <int Width, class T>
TILETUNE_DEVICE Line<float, Width> load_line(const T* from) {
  if constexpr (Width == 1) {
    return {widen(*from)};
  } else {
    return unpack<T, Width>(arch::load_words<sizeof(T) * Width>(from));
  }
}

/// From an input in global memory, or zeros.
template <int Width, class T>
TILETUNE_DEVICE Line<float, Width> load_line_if(bool inside, const T* from) {
  return unpack<T, Width>(arch::load_words_if<sizeof(T) * Width>(inside, from));
}

template <class T, int Width>
TILETUNE_DEVICE void store_line(T* to, const Line<float, Width>& line) {
  if constexpr (Width == 1) {
    *to = narrow<T>(line.at[0]);
  } else {
    arch::store_words(to, pack<T>(line));
  }
}

}  // namespace tiletune::tile
