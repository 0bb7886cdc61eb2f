#include "tuner/emulator/instructions/matrix/tensor_core.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <span>

#include "tuner/emulator/instructions/lanewise.hpp"
#include "tuner/emulator/instructions/rounding.hpp"

#ifdef __x86_64__
#define TILETUNE_VECTORISED [[gnu::target_clones("default", "avx2")]]
#else
#define TILETUNE_VECTORISED
#endif

namespace tiletune::emulator {
namespace {

namespace format = ptx::format;

/// That of a zero, which takes no part in finding a block's largest.
constexpr int32_t no_exponent = -1000;
constexpr int32_t tame_exponent = 45;
constexpr int32_t least_top = -100;
constexpr int width = 8;

struct Adder {
  int block;  ///< Products.
  int kept_bits;
  int result_bits;  ///< Of the fraction.
  bool rounds_to_f16;
};

Adder adder_for(const Product& product) {
  const bool is_hopper = product.architecture >= 90;
  const bool is_f16 = product.d.format == format::f16;
  if (product.a.bits == 8 && (!is_hopper || product.instruction == ProductInstruction::wgmma)) {
    return {.block = is_hopper ? 32 : 16, .kept_bits = 13, .result_bits = 13, .rounds_to_f16 = is_f16};
  }
  const bool is_tf32 = product.a.bits == 32;
  // ptxas makes a wmma of TF32 from instructions of depth 4.
  const bool is_long = is_hopper && (!is_tf32 || product.instruction != ProductInstruction::wmma);
  return {.block = (is_tf32 ? 4 : 8) * (is_long ? 2 : 1),
          .kept_bits = is_hopper ? 25 : 24,
          .result_bits = 23,
          .rounds_to_f16 = is_f16};
}

int32_t exponent_of(float value, int32_t least) {
  return value == 0 ? no_exponent
                    : std::max(static_cast<int32_t>((std::bit_cast<uint32_t>(value) >> 23) & 0xFF) - 127, least);
}

/// One row of a, and some columns of b, at these depths.
struct Terms {
  const float* a;
  const int32_t* a_exponents;
  const float* b;
  const int32_t* b_exponents;
  size_t b_stride;
  std::ranges::subrange<const int*> depths;  ///< clang 19 cannot link a span's iterators here.
};

float finished(double exact, const Adder& adder) {
  if (adder.rounds_to_f16) {
    return static_cast<float>(value_of(round_to(format::f16, exact), format::f16));
  }
  const bool overflows = std::abs(exact) >= 0x1p128;
  const auto bits =
      static_cast<uint32_t>(round_to(format::f32, exact, overflows ? Rounding::nearest_even : Rounding::toward_zero));
  return std::bit_cast<float>(std::isnan(exact) ? bits
                                                : bits & ~static_cast<uint32_t>(ptx::low_bits(23 - adder.result_bits)));
}

/// The rule itself, for one column and any values.
float add_block(const Terms& terms, int column, float total, const Adder& adder) {
  int32_t top = exponent_of(total, adder.rounds_to_f16 ? -14 : -126);
  double plain = total;
  for (const int depth : terms.depths) {
    top = std::max(top, terms.a_exponents[depth] + terms.b_exponents[(depth * terms.b_stride) + column]);
    plain += double{terms.a[depth]} * terms.b[(depth * terms.b_stride) + column];
  }
  if (!std::isfinite(plain)) {
    return finished(plain, adder);
  }
  const double scale = std::ldexp(1.0, adder.kept_bits - std::max(top, -300));
  double sum = 0 + std::trunc(total * scale);
  for (const int depth : terms.depths) {
    sum += std::trunc(double{terms.a[depth]} * terms.b[(depth * terms.b_stride) + column] * scale);
  }
  return finished(sum / scale, adder);
}

using Floats [[gnu::vector_size(4 * width)]] = float;
using Integers [[gnu::vector_size(4 * width)]] = int32_t;

template <class Vector, class Element>
[[gnu::always_inline]] inline Vector load(const Element* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

/// Adds eight aligned sums, which count in units of 2^(top - kept bits), to their totals.
[[gnu::always_inline]] inline void finish_blocks(const Integers& products, const Integers& top, const Floats& scale,
                                                 float* totals, const Adder& adder) {
  const Integers carried = __builtin_convertvector(load<Floats>(totals) * scale, Integers);
  const auto unit = std::bit_cast<Floats>((127 + top - adder.kept_bits) << 23);
  std::array<double, width> exact{};
  for (int i = 0; i < width; ++i) {
    exact[i] = (static_cast<double>(products[i]) + carried[i]) * unit[i];
  }
  if (adder.rounds_to_f16) {
    std::ranges::transform(exact, totals, [&](double value) { return finished(value, adder); });
    return;
  }
  const uint64_t kept = ~ptx::low_bits(52 - adder.result_bits);
  for (int i = 0; i < width; ++i) {
    totals[i] = static_cast<float>(std::bit_cast<double>(std::bit_cast<uint64_t>(exact[i]) & kept));
  }
}

/// The rule for some vectors of columns of tame factors. Returns false, having changed nothing, if a total is not tame.
template <int Vectors>
[[gnu::always_inline]] inline bool add_blocks(const Terms& terms, int column, float* totals, const Adder& adder) {
  const int32_t least = adder.rounds_to_f16 ? -14 : least_top;
  Integers top[Vectors];
  Integers wild{};
  for (int v = 0; v < Vectors; ++v) {
    const auto total = load<Floats>(totals + (v * width));
    const Integers own = ((std::bit_cast<Integers>(total) >> 23) & 0xFF) - 127;
    wild |= total != 0 && (own < least_top || own > 120);
    top[v] = total == 0 ? least_top : (own > least ? own : least);
  }
  if (const auto words = std::bit_cast<std::array<uint64_t, width / 2>>(wild);
      (words[0] | words[1] | words[2] | words[3]) != 0) {
    return false;
  }
  for (const int depth : terms.depths) {
    const int32_t* row = terms.b_exponents + (depth * terms.b_stride) + column;
    for (int v = 0; v < Vectors; ++v) {
      const Integers exponents = load<Integers>(row + (v * width)) + terms.a_exponents[depth];
      const Integers so_far = top[v];
      top[v] = exponents > so_far ? exponents : so_far;
    }
  }
  Floats scale[Vectors];
  for (int v = 0; v < Vectors; ++v) {
    scale[v] = std::bit_cast<Floats>((127 + adder.kept_bits - top[v]) << 23);
  }
  Integers products[Vectors]{};
  for (const int depth : terms.depths) {
    const float* row = terms.b + (depth * terms.b_stride) + column;
    for (int v = 0; v < Vectors; ++v) {
      products[v] += __builtin_convertvector(load<Floats>(row + (v * width)) * terms.a[depth] * scale[v], Integers);
    }
  }
  for (int v = 0; v < Vectors; ++v) {
    finish_blocks(products[v], top[v], scale[v], totals + (v * width), adder);
  }
  return true;
}

TILETUNE_VECTORISED
void add_row(const Terms& terms, std::span<float> totals, const Adder& adder, bool is_tame) {
  constexpr int wide = 4 * width;
  int column = 0;
  while (is_tame && column + wide <= std::ssize(totals) && add_blocks<4>(terms, column, &totals[column], adder)) {
    column += wide;
  }
  for (; column < std::ssize(totals); column += width) {
    if (!is_tame || !add_blocks<1>(terms, column, &totals[column], adder)) {
      for (int i = column; i < column + width; ++i) {
        totals[i] = add_block(terms, i, totals[i], adder);
      }
    }
  }
}

TILETUNE_VECTORISED
bool decode_elements(std::span<const uint32_t> words, const ptx::Type& type, bool negates, float* values,
                     int32_t* exponents) {
  const FloatFormat format = type.format;
  // With its fields moved to where f32 has them, a value is only a power of two off. Tensor cores ignore TF32's low
  // bits.
  const int spare = type.bits - format.bits();
  const int shift = 23 - format.fraction_bits;
  const float scale = std::ldexp(negates ? -1.0F : 1.0F, 127 - format.bias());
  const auto magnitude_bits = static_cast<uint32_t>(format.sign() - 1);
  const uint32_t first_special =
      format == format::e4m3 ? magnitude_bits : magnitude_bits >> format.fraction_bits << format.fraction_bits;
  const uint32_t special = format == format::e4m3 ? 0x7FC00000 : 0x7F800000;
  const int32_t least = 1 - format.bias();
  const int sign_shift = 32 - type.bits;
  uint32_t wild = 0;
  for (size_t i = 0; i < words.size(); ++i) {
    const uint32_t magnitude = (words[i] >> spare) & magnitude_bits;
    const uint32_t moved =
        ((words[i] << sign_shift) & 0x80000000) | (magnitude << shift) | (magnitude >= first_special ? special : 0);
    values[i] = std::bit_cast<float>(moved) * scale;
    const int32_t exponent = std::max(static_cast<int32_t>(magnitude >> format.fraction_bits) + least - 1, least);
    exponents[i] = magnitude == 0 ? no_exponent : exponent;
    wild |= static_cast<uint32_t>(magnitude >= first_special) |
            (static_cast<uint32_t>(magnitude != 0) & static_cast<uint32_t>(std::abs(exponent) > tame_exponent));
  }
  return wild == 0;
}

void multiply_integers(const Product& product, const Matrix& a, const Matrix& b, Matrix& sums) {
  for (int row = 0; row < sums.rows; ++row) {
    for (int column = 0; column < sums.columns; ++column) {
      uint32_t& word = sums.words[(row * sums.columns) + column];
      int64_t sum = static_cast<int32_t>(word);
      for (int depth = 0; depth < a.columns; ++depth) {
        const uint32_t left = a.words[(row * a.columns) + depth];
        const uint32_t right = b.words[(depth * b.columns) + column];
        const auto number = [](uint32_t bits, const ptx::Type& type) {
          return type.is_signed() ? static_cast<int32_t>(bits << (32 - type.bits)) >> (32 - type.bits)
                                  : static_cast<int32_t>(bits);
        };
        sum += product.a == ptx::b32 ? std::popcount(product.uses_xor ? left ^ right : left & right)
                                     : number(left, product.a) * number(right, product.b);
      }
      word = static_cast<uint32_t>(product.saturates ? std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX) : sum);
    }
  }
}

void multiply_doubles(const Matrix& a, const Matrix& b, Matrix& sums) {
  const auto at = [](const Matrix& matrix, int row, int column) {
    return load<double>(&matrix.words[2 * ((row * matrix.columns) + column)]);
  };
  for (int row = 0; row < sums.rows; ++row) {
    for (int column = 0; column < sums.columns; ++column) {
      double sum = at(sums, row, column);
      for (int depth = 0; depth < a.columns; ++depth) {
        sum = std::fma(at(a, row, depth), at(b, depth, column), sum);
      }
      std::memcpy(&sums.words[2 * ((row * sums.columns) + column)], &sum, sizeof sum);
    }
  }
}

float sum_in(uint32_t word, const Product& product) {
  return product.c == ptx::f32 ? std::bit_cast<float>(word) : static_cast<float>(value_of(word, format::f16));
}

void start_totals(std::span<const uint32_t> words, const Product& product, bool from_zero, std::span<float> totals) {
  if (product.c == ptx::f32 && !from_zero) {
    std::memcpy(totals.data(), words.data(), words.size_bytes());
  } else {
    std::ranges::transform(words, totals.begin(), [&](uint32_t word) { return from_zero ? 0 : sum_in(word, product); });
  }
}

}  // namespace

TensorCore& tensor_core() {
  static thread_local TensorCore core;
  return core;
}

void Factor::decode(const Matrix& matrix, const ptx::Type& type, bool negates) {
  values.resize(matrix.words.size());
  exponents.resize(matrix.words.size());
  is_tame = decode_elements(matrix.words, type, negates, values.data(), exponents.data());
}

void TensorCore::prepare(const Product& product) {
  if (product.b.is_float() && product.b != ptx::f64) {
    right_.decode(b, product.b, false);
  }
}

void TensorCore::multiply_floats(const Product& product) {
  left_.decode(a, product.a, product.negates);
  // Hopper has no mma.sync of 8-bit floats. ptxas widens them to f16, and takes two of each four depths at a time.
  const bool is_widened =
      product.a.bits == 8 && product.architecture >= 90 && product.instruction == ProductInstruction::mma;
  const bool is_scalar = product.instruction == ProductInstruction::volta_mma;
  std::vector<int> depths(a.columns);
  std::iota(depths.begin(), depths.end(), 0);
  if (is_widened) {
    std::ranges::stable_partition(depths, [](int depth) { return depth % 4 < 2; });
    for (Factor* factor : {&left_, &right_}) {
      std::ranges::transform(factor->values, factor->exponents.begin(),
                             [](float value) { return exponent_of(value, -14); });
    }
  }
  const Adder adder = adder_for(product);
  // Where ptxas makes one instruction from several, they start from zero, and c is added at the end.
  const bool adds_last = is_widened || is_scalar;
  const size_t step = is_scalar ? 1 : adder.block;
  totals_.resize(sums.columns);
  for (int row = 0; row < sums.rows; ++row) {
    const std::span words = std::span(sums.words).subspan(static_cast<size_t>(row) * sums.columns, sums.columns);
    start_totals(words, product, adds_last, totals_);
    const size_t first = static_cast<size_t>(row) * a.columns;
    for (size_t depth = 0; depth < depths.size(); depth += step) {
      const Terms terms{
          .a = &left_.values[first],
          .a_exponents = &left_.exponents[first],
          .b = right_.values.data(),
          .b_exponents = right_.exponents.data(),
          .b_stride = totals_.size(),
          .depths = {depths.data() + depth, depths.data() + std::min(depth + adder.block, depths.size())}};
      if (is_scalar) {
        std::ranges::transform(totals_, std::span(right_.values).subspan(depth * totals_.size()), totals_.begin(),
                               [&](float total, float right) { return std::fma(terms.a[depth], right, total); });
      } else {
        add_row(terms, totals_, adder, left_.is_tame && right_.is_tame);
      }
    }
    if (product.d == ptx::f32 && !adds_last) {
      std::memcpy(words.data(), totals_.data(), words.size_bytes());
    } else {
      std::ranges::transform(totals_, words, words.begin(), [&](float total, uint32_t word) {
        return static_cast<uint32_t>(round_to(product.d.format, adds_last ? total + sum_in(word, product) : total));
      });
    }
  }
}

void TensorCore::spread_marks() {
  for (size_t index = 0; index < a.marks.size(); ++index) {
    for (int column = 0; a.marks[index] && column < sums.columns; ++column) {
      sums.mark((index / a.columns * sums.columns) + column);
    }
  }
  for (size_t index = 0; index < b.marks.size(); ++index) {
    for (size_t row = 0; b.marks[index] && std::cmp_less(row, sums.rows); ++row) {
      sums.mark((row * sums.columns) + (index % b.columns));
    }
  }
}

void TensorCore::multiply(const Product& product) {
  if (product.a == ptx::f64) {
    multiply_doubles(a, b, sums);
  } else if (product.a.is_float()) {
    multiply_floats(product);
  } else {
    multiply_integers(product, a, b, sums);
  }
  spread_marks();
}

}  // namespace tiletune::emulator
