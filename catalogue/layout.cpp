#include "catalogue/layout.hpp"

#include "catalogue/errors.hpp"

namespace tiletune {
namespace {

// Leaves room to count bytes, and to add guard bands, in 63 bits.
constexpr double most_elements = 0x1p60;
// Interleaved outputs are walked element by element up to this span, and refused beyond it.
constexpr int64_t widest_walk = int64_t{1} << 24;

void check_size(const OperandShape& operand, double elements) {
  if (elements > most_elements) {
    throw InputError("the size of {} ({}) overflows: it may reach 2^60 elements at most", operand.name,
                     text_of(operand.shape));
  }
}

Extents packed_strides(const OperandShape& operand, int64_t row_align) {
  const size_t rank = operand.shape.size();
  Extents strides(rank);
  int64_t stride = 1;
  for (size_t i = rank; i-- > 0;) {
    const size_t axis = operand.order.empty() ? i : operand.order[i];
    strides[axis] = stride;
    check_size(operand, (static_cast<double>(stride) * static_cast<double>(operand.shape[axis])) +
                            static_cast<double>(row_align));
    stride *= operand.shape[axis];
    if (i + 1 == rank) {
      stride = (stride + row_align - 1) / row_align * row_align;
    }
  }
  return strides;
}

bool overlaps(const Operand& operand) {
  if (!operand.may_overlap()) {
    return false;
  }
  if (operand.span() > widest_walk) {
    return true;
  }
  std::vector<bool> taken(operand.span());
  for (int64_t index = 0; index < operand.elements(); ++index) {
    const int64_t position = operand.position(index);
    if (taken[position]) {
      return true;
    }
    taken[position] = true;
  }
  return false;
}

DType type_of(const OperandShape& operand, const Fields& fields) {
  const DType type = operand.dtype.value_or(dtype_named(fields.word(operand.written ? "out_dtype" : "dtype")));
  // TF32 says how inputs may be multiplied. Sums are written with all their bits.
  return operand.written && type == DType::tf32 ? DType::f32 : type;
}

void apply_overrides(Operand& operand, Fields& fields) {
  const std::string strides = "strides." + operand.name;
  if (fields.find(strides) != nullptr) {
    const Extents given = fields.numbers(strides);
    if (given.size() != operand.shape.size()) {
      throw InputError("{} has {} values, but {} has {} axes ({})", strides, given.size(), operand.name,
                       operand.shape.size(), text_of(operand.shape));
    }
    if (given == operand.strides) {
      fields.erase(strides);
    }
    operand.strides = given;
  }
  const std::string offset = "offset." + operand.name;
  operand.offset = fields.find(offset) != nullptr ? fields.number(offset) : 0;
  if (operand.offset == 0) {
    fields.erase(offset);
  }
}

}  // namespace

std::vector<Operand> lay_out(const std::vector<OperandShape>& shapes, Fields& fields) {
  std::vector<Operand> operands;
  operands.reserve(shapes.size());
  bool padded = false;
  for (const OperandShape& shape : shapes) {
    Operand operand{.name = shape.name,
                    .dtype = type_of(shape, fields),
                    .written = shape.written,
                    .shape = shape.shape,
                    .axes = shape.axes,
                    .strides = packed_strides(shape, fields.number("row_align"))};
    padded = padded || (fields.number("row_align") > 1 && operand.strides != packed_strides(shape, 1));
    apply_overrides(operand, fields);

    auto reach = static_cast<double>(operand.offset);
    for (size_t axis = 0; axis < operand.shape.size(); ++axis) {
      const int64_t steps = std::max<int64_t>(operand.shape[axis] - 1, 1);
      reach += static_cast<double>(steps) * static_cast<double>(operand.strides[axis]);
    }
    check_size(shape, reach);
    if (operand.written && overlaps(operand)) {
      throw InputError(
          "with strides {}, elements of the output {} ({}) overlap; make each stride clear the smaller axes",
          text_of(operand.strides), operand.name, text_of(operand.shape));
    }
    operands.push_back(std::move(operand));
  }
  if (!padded) {
    fields.set("row_align", int64_t{1});
  }
  return operands;
}

}  // namespace tiletune
