#pragma once

#include <vector>

#include "tuner/emulator/ptx/types.hpp"

// The arithmetic of tensor cores, bit for bit. It is that of Khattak and Mikaitis, "Accurate models of NVIDIA tensor
// cores": products are exact, and are added in blocks. Each term of a block is cut toward zero at a fixed number of
// bits below the block's largest exponent, and so is their sum.
namespace tiletune::emulator {

/// A row-major matrix of raw elements. One of f64 has two words for each.
struct Matrix {
  int rows = 0;
  int columns = 0;
  std::vector<uint32_t> words;
  /// For each element, whether it comes from unwritten memory. Empty if none does.
  std::vector<bool> marks;

  void reset(int new_rows, int new_columns, const ptx::Type& type) {
    rows = new_rows;
    columns = new_columns;
    words.resize(static_cast<size_t>(rows) * columns * (type.bits > 32 ? 2 : 1));
    marks.clear();
  }
  void mark(size_t index) {
    marks.resize(static_cast<size_t>(rows) * columns);
    marks[index] = true;
  }
};

enum class ProductInstruction : uint8_t { mma, wmma, wgmma, volta_mma };

struct Product {
  ProductInstruction instruction = ProductInstruction::mma;
  int architecture = 0;
  ptx::Type a;  ///< Single bits come as b32, 32 to an element.
  ptx::Type b;
  ptx::Type c;
  ptx::Type d;
  bool negates = false;
  bool saturates = false;
  bool uses_xor = false;  ///< On single bits, in place of `and`.
};

/// A factor, with what the arithmetic needs of each element worked out once.
struct Factor {
  std::vector<float> values;
  std::vector<int32_t> exponents;
  bool is_tame = true;  ///< No product of two such can leave the range of f32.

  void decode(const Matrix& matrix, const ptx::Type& type, bool negates);
};

/// Multiplies any number of matrices by one b.
class TensorCore {
 public:
  Matrix a;
  Matrix b;
  Matrix sums;

  /// For after `b` has changed.
  void prepare(const Product& product);
  /// sums = a · b + sums, from the type c to the type d.
  void multiply(const Product& product);

 private:
  void multiply_floats(const Product& product);
  void spread_marks();

  Factor left_;
  Factor right_;
  std::vector<float> totals_;
};

/// This thread's.
TensorCore& tensor_core();

}  // namespace tiletune::emulator
