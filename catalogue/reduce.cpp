#include "catalogue/reduce.hpp"

#include "catalogue/errors.hpp"

namespace tiletune {
namespace {

constexpr int64_t highest_rank = 8;

bool is_top_k(const std::string& function) { return function.ends_with("topk"); }
bool can_fuse_indices(const std::string& function) {
  return function == "min" || function == "max" || function == "topk";
}

int64_t checked_axis(const Fields& fields) {
  const int64_t rank = std::ssize(fields.numbers("shape"));
  const int64_t axis = fields.number("axis");
  if (rank > highest_rank) {
    throw InputError("shape has {} axes, and may have up to {}", rank, highest_rank);
  }
  if (axis < -rank || axis >= rank) {
    throw InputError("axis {} is out of range for the shape {}; use {} to {}", axis, text_of(fields.numbers("shape")),
                     -rank, rank - 1);
  }
  return axis < 0 ? axis + rank : axis;
}

int64_t checked_k(const Fields& fields, int64_t length) {
  const std::string& function = fields.word("fn");
  if (is_top_k(function) != (fields.find("k") != nullptr)) {
    throw InputError("{} {}", function,
                     is_top_k(function) ? "needs the field 'k'" : "takes no k, which is for topk and argtopk");
  }
  const int64_t k = is_top_k(function) ? fields.number("k") : 1;
  if (k > length) {
    throw InputError("k {} is larger than the axis, which has {} elements", k, length);
  }
  return k;
}

Description describe(Fields& fields) {
  const int64_t axis = checked_axis(fields);
  fields.set("axis", axis);
  const std::string function = fields.word("fn");
  const Extents shape = fields.numbers("shape");
  const bool is_arg = function.starts_with("arg");
  const bool fused = fields.flag("with_indices");
  if (fused && !can_fuse_indices(function)) {
    throw InputError("with_indices is for min, max and topk, and not for {}", function);
  }
  if ((is_arg || fused) && shape[axis] > UINT32_MAX) {
    throw InputError("the axis has {} elements, and u32 indices can number {} at most", shape[axis], UINT32_MAX);
  }
  if (is_arg && fields.word("out_dtype") != fields.word("dtype")) {
    throw InputError("{} writes u32 indices, so it takes no out_dtype", function);
  }

  OperandShape x{.name = "x", .shape = shape};
  double elements = 1;
  for (size_t i = 0; i < shape.size(); ++i) {
    x.axes.push_back(fmt::format("positions on axis {}", i));
    elements *= static_cast<double>(shape[i]);
  }
  OperandShape y{.name = "y", .written = true, .shape = shape, .axes = x.axes};
  y.shape[axis] = checked_k(fields, shape[axis]);
  OperandShape indices = y;
  indices.dtype = DType::u32;
  Description description{.operands = {x, is_arg ? indices : y},
                          .flops = elements,
                          .label = fmt::format("{}-{}", function, text_of(shape))};
  if (fused) {
    indices.name = "indices";
    description.operands.push_back(indices);
  }
  return description;
}

Fields draw(Dice& dice) {
  const std::string function(dice.pick(reduce_function_names));
  Extents shape(dice.pick(std::array{1, 2, 2, 2, 2, 3, 3, 4, 8}));
  const int64_t axis = dice.one_in(2) ? std::ssize(shape) - 1 : dice.between(0, std::ssize(shape) - 1);
  shape[axis] = dice.awkward_extent(4096);
  int64_t room = 40'000 / shape[axis];
  for (int64_t i = std::ssize(shape) - 1; i >= 0; --i) {
    if (i != axis) {
      shape[i] = room < 4 || shape.size() > 3 ? dice.between(1, std::clamp<int64_t>(room, 1, 3))
                                              : dice.awkward_extent(std::min<int64_t>(room, 256));
      room /= shape[i];
    }
  }
  Fields fields{{.name = "fn", .value = function},
                {.name = "shape", .value = shape},
                {.name = "axis", .value = axis},
                {.name = "with_indices", .value = can_fuse_indices(function) && dice.one_in(2)}};
  if (is_top_k(function)) {
    fields.set("k", dice.between(1, dice.one_in(3) ? shape[axis] : std::min<int64_t>(shape[axis], 10)));
  }
  return fields;
}

}  // namespace

Operation reduce_operation() {
  using Kind = FieldRule::Kind;
  return {.name = "reduce",
          .dtypes = {"f32", "f16", "bf16"},
          .operands = {"x", "y", "indices"},
          .fields = {{.name = "fn",
                      .kind = Kind::choice,
                      .required = true,
                      .choices = {reduce_function_names.begin(), reduce_function_names.end()}},
                     {.name = "shape", .kind = Kind::numbers, .required = true, .anchor_cap = length_cap},
                     {.name = "axis", .required = true, .least = INT64_MIN},
                     {.name = "k", .anchor_cap = length_cap},
                     {.name = "with_indices", .kind = Kind::flag, .fallback = "false"}},
          .describe = describe,
          .draw = draw};
}

}  // namespace tiletune
