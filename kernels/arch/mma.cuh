#pragma once

#include "kernels/arch/cube.cuh"
#include "kernels/arch/numbers.cuh"

// mma.sync and ldmatrix, for sm_80 and up. Below, g is lane / 4 and t is lane % 4.
namespace tiletune::arch {

/// sums[16×8] += a[16×32 bytes] · b[8×32 bytes]ᵀ, by a whole plane. An `Input` of float is multiplied as TF32.
/// a[i] is word t + 4 (i / 2) of row g + 8 (i % 2); `b0` and `b1` are words t and t + 4 of row g;
/// sums[i] is row g + 8 (i / 2), column 2t + i % 2.
template <class Input>
TILETUNE_DEVICE void mma(float (&sums)[4], const u32 (&a)[4], u32 b0, u32 b1) {
#define TILETUNE_MMA(depth, type)                                                     \
  asm volatile("mma.sync.aligned.m16n8k" depth ".row.col.f32." type "." type          \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (same_type<Input, f16>) {
    TILETUNE_MMA("16", "f16");
  } else if constexpr (same_type<Input, bf16>) {
    TILETUNE_MMA("16", "bf16");
  } else {
    TILETUNE_MMA("8", "tf32");
  }
#undef TILETUNE_MMA
}

/// Loads four 8×8 matrices of 16-bit values from shared memory. Lane 8i + r names row r of matrix i, and
/// words[i] receives its elements (g, 2t) and (g, 2t + 1), or with `Transposed` (2t, g) and (2t + 1, g).
template <bool Transposed = false>
TILETUNE_DEVICE void load_matrices(u32 (&words)[4], const void* row) {
  if constexpr (Transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(shared_address(row))
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(shared_address(row))
                 : "memory");
  }
}

}  // namespace tiletune::arch
