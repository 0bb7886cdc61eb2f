#pragma once

#include <cstddef>

#include "catalogue/operand.hpp"
#include "kernels/arch/numbers.cuh"
#include "reference/tensor.hpp"

namespace tiletune {

/// An operand or a workspace as it lies in a device's memory: 256-byte aligned plus its offset, with poison
/// before it, after it and in its gaps. All members count bytes.
struct Image {
  static constexpr int64_t guard = 1024;

  /// A fenced image has no guard band at its end, where an unmapped page is to follow.
  Image(int64_t offset_bytes, int64_t span_bytes, bool fenced);
  Image(const Operand& operand, bool fenced);

  int64_t first;
  int64_t end;
  int64_t size;
};

/// Calls `visit(stored)` with a value of the type that holds one element.
template <class Visit>
decltype(auto) with_storage(DType type, Visit visit) {
  switch (type) {
    case DType::f16:
      return visit(f16{});
    case DType::bf16:
      return visit(bf16{});
    case DType::u32:
      return visit(u32{});
    default:
      return visit(float{});
  }
}

/// An element as a Tensor holds it.
template <class Stored>
float as_float(Stored stored) {
  if constexpr (same_type<Stored, u32>) {
    return float_from(stored);
  } else {
    return widen(stored);
  }
}

/// Writes values, which the operand's type must hold exactly, to their places. `first` is that of the first one.
void scatter(const Operand& operand, const reference::Tensor& values, std::byte* first);

/// The same with an f32 for each element, whatever the operand's type.
void scatter_floats(const Operand& operand, const reference::Tensor& values, float* first);

reference::Tensor gather(const Operand& operand, const std::byte* first);

}  // namespace tiletune
