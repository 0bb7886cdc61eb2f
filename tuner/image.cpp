#include "tuner/image.hpp"

#include <algorithm>

#include "reference/rounding.hpp"

namespace tiletune {
namespace {

/// Calls `visit(index, position)` for each element. Threads share the work only where no two elements share a place.
template <class Visit>
void for_each_element(const Operand& operand, Visit visit) {
  // Pieces of neighbouring rows go together, so that a transposed operand is written in whole cache lines.
  constexpr int64_t rows_together = 32;
  const auto last_long =
      std::find_if(operand.shape.rbegin(), operand.shape.rend() - 1, [](int64_t n) { return n > 1; });
  const int64_t length = *last_long;
  const int64_t stride = operand.strides[operand.shape.rend() - last_long - 1];
  const int64_t piece = stride == 1 ? 16384 : 128;
  const int64_t rows = operand.elements() / length;
  const bool threads = operand.elements() > reference::parallel_from && !operand.may_overlap();
#pragma omp parallel for collapse(2) if (threads)
  for (int64_t top = 0; top < rows; top += rows_together) {
    for (int64_t left = 0; left < length; left += piece) {
      for (int64_t row = top; row < std::min(top + rows_together, rows); ++row) {
        const int64_t start = operand.position(row * length);
        for (int64_t column = left, end = std::min(left + piece, length); column < end; ++column) {
          visit((row * length) + column, start + (column * stride));
        }
      }
    }
  }
}

}  // namespace

Image::Image(int64_t offset_bytes, int64_t span_bytes, bool fenced)
    : first(guard + offset_bytes), end(first + span_bytes), size(round_up(end, 256) + (fenced ? 0 : guard)) {}

Image::Image(const Operand& operand, bool fenced)
    : Image(operand.offset * size_of(operand.dtype), operand.span() * size_of(operand.dtype), fenced) {}

void scatter(const Operand& operand, const reference::Tensor& values, std::byte* first) {
  const auto write = [&]<class Bits>(Bits* stored) {
    for_each_element(operand, [stored, from = values.data(), type = operand.dtype](int64_t index, int64_t position) {
      stored[position] = static_cast<Bits>(reference::encoded(from[index], type));
    });
  };
  if (size_of(operand.dtype) == 2) {
    write(reinterpret_cast<uint16_t*>(first));
  } else {
    write(reinterpret_cast<uint32_t*>(first));
  }
}

void scatter_floats(const Operand& operand, const reference::Tensor& values, float* first) {
  for_each_element(operand,
                   [first, from = values.data()](int64_t index, int64_t position) { first[position] = from[index]; });
}

reference::Tensor gather(const Operand& operand, const std::byte* first) {
  reference::Tensor values(operand.elements());
  with_storage(operand.dtype, [&]<class Stored>(Stored) {
    const auto* stored = reinterpret_cast<const Stored*>(first);
    for_each_element(operand, [&](int64_t index, int64_t position) { values[index] = as_float(stored[position]); });
  });
  return values;
}

}  // namespace tiletune
