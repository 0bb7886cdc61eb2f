#include "reference/dense_product.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "reference/tensor.hpp"

namespace tiletune::reference {
namespace {

constexpr int64_t strip_rows = 6;
constexpr int64_t tile_rows = 32 * strip_rows;
constexpr int64_t tile_columns = 128;
constexpr int64_t tile_depth = 128;

struct Tile {
  int64_t batch;
  int64_t row;
  int64_t rows;
  int64_t column;
  int64_t columns;
};

/// One thread's copies of a slice of a tile's factors, and its sums so far. What lies past a ragged edge is
/// stale, and goes only into sums that are never written out.
template <class Number>
struct Scratch {
  std::vector<Number> a = std::vector<Number>(tile_rows * tile_depth);
  std::vector<Number> b = std::vector<Number>(tile_depth * tile_columns);
  std::vector<double> sums = std::vector<double>(tile_rows * tile_columns);
};

/// sums += a · b for a strip of rows and two vectors of columns, in registers.
template <class Number, size_t Bytes>
[[gnu::always_inline]] inline void add_block(const Number* a, const Number* b, int64_t depth, double* sums) {
  using Vector [[gnu::vector_size(Bytes)]] = Number;
  constexpr size_t width = Bytes / sizeof(Number);
  Vector block[strip_rows][2] = {};
  for (int64_t step = 0; step < depth; ++step) {
    Vector left;
    Vector right;
    std::memcpy(&left, b + (step * 2 * width), Bytes);
    std::memcpy(&right, b + (step * 2 * width) + width, Bytes);
#pragma GCC unroll 6
    for (int64_t row = 0; row < strip_rows; ++row) {
      block[row][0] += a[(row * tile_depth) + step] * left;
      block[row][1] += a[(row * tile_depth) + step] * right;
    }
  }
#pragma GCC unroll 6
  for (int64_t row = 0; row < strip_rows; ++row) {
    for (size_t half = 0; half < 2; ++half) {
      const Vector vector = block[row][half];
      for (size_t lane = 0; lane < width; ++lane) {
        sums[(row * tile_columns) + (half * width) + lane] += vector[lane];
      }
    }
  }
}

/// Values are multiplied and added in f64. Magnitudes only scale a bound, so slices of them can be f32.
template <class Number, size_t Bytes>
[[gnu::always_inline]] inline void compute_tile(const DenseProduct& product, const Tile& tile, float* output) {
  constexpr int64_t panel = 2 * Bytes / sizeof(Number);
  const auto term = [](float value) -> Number { return std::is_same_v<Number, float> ? std::abs(value) : value; };
  thread_local Scratch<Number> scratch;
  Number* const a = scratch.a.data();
  Number* const b = scratch.b.data();
  double* const sums = scratch.sums.data();

  for (int64_t row = 0; row < tile.rows; ++row) {
    for (int64_t column = 0; column < tile.columns; ++column) {
      sums[(row * tile_columns) + column] = product.bias != nullptr ? term(product.bias[tile.column + column]) : 0;
    }
  }
  for (int64_t start = 0; start < product.k; start += tile_depth) {
    const int64_t depth = std::min(tile_depth, product.k - start);
    for (int64_t row = 0; row < tile.rows; ++row) {
      const float* from = product.a + (((tile.batch * product.m) + tile.row + row) * product.k) + start;
      std::transform(from, from + depth, a + (row * tile_depth), term);
    }
    for (int64_t step = 0; step < depth; ++step) {
      const float* from = product.b + (((tile.batch * product.k) + start + step) * product.n) + tile.column;
      for (int64_t column = 0; column < tile.columns; column += panel) {
        std::transform(from + column, from + std::min(column + panel, tile.columns),
                       b + (column * tile_depth) + (step * panel), term);
      }
    }
    for (int64_t row = 0; row < tile.rows; row += strip_rows) {
      for (int64_t column = 0; column < tile.columns; column += panel) {
        add_block<Number, Bytes>(a + (row * tile_depth), b + (column * tile_depth), depth,
                                 sums + (row * tile_columns) + column);
      }
    }
  }
  for (int64_t row = 0; row < tile.rows; ++row) {
    std::copy_n(sums + (row * tile_columns), tile.columns,
                output + (((tile.batch * product.m) + tile.row + row) * product.n) + tile.column);
  }
}

template <size_t Bytes>
[[gnu::always_inline]] inline void compute_both(const DenseProduct& product, const Tile& tile) {
  compute_tile<double, Bytes>(product, tile, product.sums);
  compute_tile<float, Bytes>(product, tile, product.magnitudes);
}

// The loader picks the version with the widest vectors that the processor has.
#ifdef __x86_64__
[[gnu::target("avx512f")]] void compute(const DenseProduct& product, const Tile& tile) {
  compute_both<64>(product, tile);
}
[[gnu::target("avx2,fma")]] void compute(const DenseProduct& product, const Tile& tile) {
  compute_both<32>(product, tile);
}
[[gnu::target("default")]]
#endif
void compute(const DenseProduct& product, const Tile& tile) {
  compute_both<16>(product, tile);
}

}  // namespace

void multiply(const DenseProduct& product) {
  const int64_t down = (product.m + tile_rows - 1) / tile_rows;
  const int64_t across = (product.n + tile_columns - 1) / tile_columns;
  const int64_t tiles = product.batch * down * across;
  const bool worth_threads = tiles > 1 && product.batch * product.m * product.n > 64 * parallel_from / product.k;
#pragma omp parallel for schedule(guided) if (worth_threads)
  for (int64_t index = 0; index < tiles; ++index) {
    const int64_t row = index / across % down * tile_rows;
    const int64_t column = index % across * tile_columns;
    compute(product, {.batch = index / across / down,
                      .row = row,
                      .rows = std::min(tile_rows, product.m - row),
                      .column = column,
                      .columns = std::min(tile_columns, product.n - column)});
  }
}

}  // namespace tiletune::reference
