#pragma once

#include "kernels/arch/mma.cuh"

// Asynchronous products by a group of four planes, for sm_90a.
namespace tiletune::arch {

/// Describes an operand in shared memory with a swizzle of `span` bytes.
/// K-major: rows of `span` bytes, and `stride` bytes from one 8 rows to the next.
/// MN-major: a row for each k, `stride` bytes from one 8 k to the next, `leading` from one row's width to the next.
TILETUNE_DEVICE u64 matrix_descriptor(const void* start, u32 leading, u32 stride, u32 span = 128) {
  const u64 mode = span == 128 ? 1 : (span == 64 ? 2 : 3);
  return ((shared_address(start) & 0x3FFFF) >> 4) | (u64{leading >> 4} << 16) | (u64{stride >> 4} << 32) | (mode << 62);
}

// The instruction names every accumulator, so each width needs its own text.
// clang-format off
#define TILETUNE_TIE8(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3]), \
                         "+f"(sums[(i) + 4]), "+f"(sums[(i) + 5]), "+f"(sums[(i) + 6]), "+f"(sums[(i) + 7])
#define TILETUNE_TIE32(i) TILETUNE_TIE8(i), TILETUNE_TIE8((i) + 8), TILETUNE_TIE8((i) + 16), TILETUNE_TIE8((i) + 24)
#define TILETUNE_TEN(t) "%" #t "0,%" #t "1,%" #t "2,%" #t "3,%" #t "4,%" #t "5,%" #t "6,%" #t "7,%" #t "8,%" #t "9,"
#define TILETUNE_THIRTY TILETUNE_TEN() TILETUNE_TEN(1) TILETUNE_TEN(2)
#define TILETUNE_SIXTY TILETUNE_THIRTY TILETUNE_TEN(3) TILETUNE_TEN(4) TILETUNE_TEN(5)
#define TILETUNE_NINETY TILETUNE_SIXTY TILETUNE_TEN(6) TILETUNE_TEN(7) TILETUNE_TEN(8)
#define TILETUNE_WGMMA_OF(shape, names, operands, flag, transposes, ...)                                    \
  asm volatile("{.reg .pred p; setp.ne.b32 p, " flag ", 0; wgmma.mma_async.sync.aligned.m64n" shape         \
               " {" names "}, " operands ", p, 1, 1" transposes ";}"                                        \
               : __VA_ARGS__ : "l"(a), "l"(b), "r"(int{accumulate}), "n"(int{!AKMajor}), "n"(int{!BKMajor}))
#define TILETUNE_WGMMA(n, names, operands, flag, transposes, ...)                                           \
  if constexpr (same_type<Input, f16>) {                                                                    \
    TILETUNE_WGMMA_OF(n "k16.f32.f16.f16", names, operands, flag, transposes, __VA_ARGS__);                 \
  } else if constexpr (same_type<Input, bf16>) {                                                            \
    TILETUNE_WGMMA_OF(n "k16.f32.bf16.bf16", names, operands, flag, transposes, __VA_ARGS__);               \
  } else {                                                                                                  \
    TILETUNE_WGMMA_OF(n "k8.f32.tf32.tf32", names, operands, flag, "", __VA_ARGS__);                        \
  }
// clang-format on

/// Starts sums[64×N] (+)= a[64×32 bytes] · b[N×32 bytes]ᵀ. An `Input` of float is TF32, and must be K-major.
/// sums[4j + 2h + e] is row 16 (plane % 4) + lane / 4 + 8h, column 8j + 2 (lane % 4) + e.
template <class Input, int N, bool AKMajor = true, bool BKMajor = true>
TILETUNE_DEVICE void wgmma(float (&sums)[N / 2], u64 a, u64 b, bool accumulate) {
  static_assert(N == 32 || (N % 64 == 0 && N <= 256));
  static_assert(sizeof(Input) == 2 || (AKMajor && BKMajor));
  if constexpr (N == 32) {
    TILETUNE_WGMMA("32", TILETUNE_TEN() "%10,%11,%12,%13,%14,%15", "%16, %17", "%18", ", %19, %20", TILETUNE_TIE8(0),
                   TILETUNE_TIE8(8))
  } else if constexpr (N == 64) {
    TILETUNE_WGMMA("64", TILETUNE_THIRTY "%30,%31", "%32, %33", "%34", ", %35, %36", TILETUNE_TIE32(0))
  } else if constexpr (N == 128) {
    TILETUNE_WGMMA("128", TILETUNE_SIXTY "%60,%61,%62,%63", "%64, %65", "%66", ", %67, %68", TILETUNE_TIE32(0),
                   TILETUNE_TIE32(32))
  } else if constexpr (N == 192) {
    TILETUNE_WGMMA("192", TILETUNE_NINETY "%90,%91,%92,%93,%94,%95", "%96, %97", "%98", ", %99, %100",
                   TILETUNE_TIE32(0), TILETUNE_TIE32(32), TILETUNE_TIE32(64))
  } else {
    TILETUNE_WGMMA("256",
                   TILETUNE_NINETY TILETUNE_TEN(9) TILETUNE_TEN(10)
                       TILETUNE_TEN(11) "%120,%121,%122,%123,%124,%125,%126,%127",
                   "%128, %129", "%130", ", %131, %132", TILETUNE_TIE32(0), TILETUNE_TIE32(32), TILETUNE_TIE32(64),
                   TILETUNE_TIE32(96))
  }
}

#undef TILETUNE_WGMMA
#undef TILETUNE_WGMMA_OF
#undef TILETUNE_NINETY
#undef TILETUNE_SIXTY
#undef TILETUNE_THIRTY
#undef TILETUNE_TEN
#undef TILETUNE_TIE32
#undef TILETUNE_TIE8

/// Opens a run of products: orders them after other uses of their registers.
TILETUNE_DEVICE void fence_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

TILETUNE_DEVICE void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

/// Waits for all groups of products but the latest `Pending`.
template <int Pending>
TILETUNE_DEVICE void wait_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

/// Keeps the compiler from moving uses of the sums above the `wait_products` that this follows.
template <int Count>
TILETUNE_DEVICE void pin_sums(float (&sums)[Count]) {
  TILETUNE_UNROLL
  for (float& sum : sums) {
    asm volatile("" : "+f"(sum)::"memory");
  }
}

}  // namespace tiletune::arch
