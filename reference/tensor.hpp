#pragma once

#include <cstdint>
#include <memory>

namespace tiletune::reference {

/// The values of an operand in row-major logical order, whatever its type and strides.
/// An index is held as its bits.
class Tensor {
 public:
  Tensor() = default;
  /// The values start undefined, so that the threads that fill a large tensor are the first to touch its pages.
  explicit Tensor(int64_t size) : values_(std::make_unique_for_overwrite<float[]>(size)), size_(size) {}

  [[nodiscard]] int64_t size() const { return size_; }
  [[nodiscard]] float* data() { return values_.get(); }
  [[nodiscard]] const float* data() const { return values_.get(); }
  float& operator[](int64_t index) { return values_[index]; }
  float operator[](int64_t index) const { return values_[index]; }

 private:
  std::unique_ptr<float[]> values_;
  int64_t size_ = 0;
};

/// Below this many simple steps, starting threads costs more than they save.
constexpr int64_t parallel_from = 1 << 17;

/// A tensor of `value(index)`, computed on all cores.
template <class Function>
Tensor generate(int64_t size, const Function& value) {
  Tensor tensor(size);
#pragma omp parallel for if (size > parallel_from)
  for (int64_t index = 0; index < size; ++index) {
    tensor[index] = value(index);
  }
  return tensor;
}

}  // namespace tiletune::reference
