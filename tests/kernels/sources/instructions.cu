// Small products that place every value by the layouts that were confirmed on an H100, and not through the helpers
// that the real kernels use. a is [m, k] and b is [n, k].
#include <tiletune/arch.cuh>

using namespace tiletune;

__device__ u32 pair(const f16* at, int step = 1) { return at[0].bits | u32{at[step].bits} << 16; }

__device__ void write_plane(float* c, int n, int top, const float* sums, int count) {
  const int g = threadIdx.x % 32 / 4;
  const int t = threadIdx.x % 4;
  for (int i = 0; i < count; ++i) {
    c[(top + g + 8 * (i / 2 % 2)) * n + 8 * (i / 4) + 2 * t + i % 2] = sums[i];
  }
}

__global__ void mma_f16(const f16* a, const f16* b, float* c) {
  const int g = threadIdx.x / 4;
  const int t = threadIdx.x % 4;
  u32 left[4];
  for (int i = 0; i < 4; ++i) {
    left[i] = pair(a + (g + 8 * (i % 2)) * 16 + 2 * t + 8 * (i / 2));
  }
  float sums[4] = {};
  arch::mma<f16>(sums, left, pair(b + g * 16 + 2 * t), pair(b + g * 16 + 2 * t + 8));
  write_plane(c, 8, 0, sums, 4);
}

__global__ void mma_tf32(const float* a, const float* b, float* c) {
  const int g = threadIdx.x / 4;
  const int t = threadIdx.x % 4;
  u32 left[4];
  for (int i = 0; i < 4; ++i) {
    left[i] = bits_of(a[(g + 8 * (i % 2)) * 8 + t + 4 * (i / 2)]);
  }
  float sums[4] = {};
  arch::mma<float>(sums, left, bits_of(b[g * 8 + t]), bits_of(b[g * 8 + t + 4]));
  write_plane(c, 8, 0, sums, 4);
}

__global__ void load_matrices(const f16* a, const f16* b, float* c) {
  __shared__ alignas(16) f16 tile[4][8][8];
  const int lane = threadIdx.x;
  for (int j = 0; j < 8; ++j) {
    tile[lane / 8][lane % 8][j].bits = lane * 8 + j;
  }
  __syncwarp();
  u32 plain[4];
  u32 transposed[4];
  arch::load_matrices<false>(plain, tile[lane / 8][lane % 8]);
  arch::load_matrices<true>(transposed, tile[lane / 8][lane % 8]);
  for (int i = 0; i < 4; ++i) {
    assert(plain[i] == pair(&tile[i][lane / 4][lane % 4 * 2]));
    assert(transposed[i] == pair(&tile[i][lane % 4 * 2][lane / 4], 8));
  }
  for (int index = lane; index < 16 * 8; index += 32) {
    float sum = 0;
    for (int step = 0; step < 16; ++step) {
      sum += widen(a[index / 8 * 16 + step]) * widen(b[index % 8 * 16 + step]);
    }
    c[index] = sum;
  }
}

#ifdef SPAN
// 64 x 32 x 16, from a start that SHIFT moves along k or down by one row.
__global__ void wgmma(const f16* a, const f16* b, float* c) {
  __shared__ alignas(1024) unsigned char tiles[32768];
  const u32 leading = 4096;
  const u32 stride = K_MAJOR ? 8 * SPAN : 1024;
  const u32 starts[] = {SHIFT, 16384 + SHIFT};
  for (int i = threadIdx.x; i < 96 * 16; i += 128) {
    const int side = i >= 64 * 16;
    const int mn = i / 16 - side * 64;
    const int k = i % 16;
    const u32 address =
        starts[side] + (K_MAJOR ? mn / 8 * stride + mn % 8 * SPAN + k * 2
                                : mn / (SPAN / 2) * leading + mn % (SPAN / 2) * 2 + k / 8 * stride + k % 8 * SPAN);
    *reinterpret_cast<f16*>(tiles + (address ^ (address >> 7 & (SPAN / 16 - 1)) << 4)) = (side ? b : a)[mn * 16 + k];
  }
  arch::fence_async_proxy();
  __syncthreads();
  const auto descriptor = [&](u32 start) {
    const u64 mode = SPAN == 128 ? 1 : (SPAN == 64 ? 2 : 3);
    return (arch::shared_address(tiles + start) & 0x3FFFF) >> 4 | u64{leading >> 4} << 16 | u64{stride >> 4} << 32 |
           mode << 62;
  };
  float sums[16];
  arch::fence_products();
  arch::wgmma<f16, 32, K_MAJOR, K_MAJOR>(sums, descriptor(starts[0]), descriptor(starts[1]), false);
  arch::commit_products();
  arch::wait_products<0>();
  arch::pin_sums(sums);
  write_plane(c, 32, threadIdx.x / 32 * 16, sums, 16);
}
#endif
