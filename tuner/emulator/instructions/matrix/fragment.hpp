#pragma once

#include "tuner/emulator/decoder.hpp"
#include "tuner/emulator/instructions/matrix/tensor_core.hpp"
#include "tuner/emulator/warp.hpp"

namespace tiletune::emulator {

struct Shape {
  int m = 0;
  int n = 0;
  int k = 0;
};

/// From a modifier such as .m16n8k16. With single bits, k counts words.
Shape take_shape(Decoder& decoder);

/// The type of a factor's elements.
Type take_factor_type(Decoder& decoder);

/// .satfinite, and .and or .xor with .popc.
void take_integer_modifiers(Decoder& decoder, Product& product);

enum class Part : uint8_t { a, b, sums };

/// A matrix that is spread over a warp's registers. With g = lane / 4 and t = lane % 4, a register of a holds the
/// t-th word of row g in a tile of 8 rows and 4 words, and b is the transpose of that. A tile of sums is 8 × 8, of
/// which a lane has columns 2t and 2t + 1 of row g. Tiles go down before they go across.
class Fragment {
 public:
  Fragment() = default;
  /// It has no registers yet.
  Fragment(Decoder& decoder, Part part, const Shape& shape, const Type& type, bool is_wmma = false);

  [[nodiscard]] Fragment source(Decoder& decoder, size_t operand) const;
  [[nodiscard]] Fragment result(Decoder& decoder, size_t operand) const;

  /// Makes `matrix` what the warp holds. Sets `origin` if any of it is marked.
  void read(const Warp& warp, Matrix& matrix, Origin& origin) const;
  void write(Warp& warp, const Matrix& matrix, const Origin& origin) const;

  [[nodiscard]] const std::vector<Slot>& slots() const { return slots_; }
  [[nodiscard]] const Type& type() const { return type_; }
  [[nodiscard]] int rows() const { return rows_; }
  [[nodiscard]] int columns() const { return columns_; }
  [[nodiscard]] int elements_per_register() const { return per_register_; }
  [[nodiscard]] int index_of(size_t slot, int lane, int element) const {
    return starts_[slot] + lanes_[lane] + (element * element_stride_);
  }

  /// For a layout of another kind: each index is the sum of a register's, a lane's and an element's part.
  void rearrange(int rows, int columns, std::vector<int> starts, const PerLane<int>& lanes, int element_stride);

 private:
  void write_marks(Warp& warp, const Matrix& matrix, const Origin& origin) const;

  Type type_;
  int rows_ = 0;
  int columns_ = 0;
  int per_register_ = 1;
  int element_stride_ = 1;
  std::vector<int> starts_;
  PerLane<int> lanes_{};
  std::vector<Slot> slots_;
};

}  // namespace tiletune::emulator
