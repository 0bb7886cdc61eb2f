#include "catalogue/interpolate.hpp"

#include <algorithm>
#include <bit>

#include "catalogue/errors.hpp"

namespace tiletune {
namespace {

// Positions are fractions whose numerator is the product of two extents, and this keeps them within 63 bits.
constexpr int64_t largest_extent = int64_t{1} << 30;

InterpolateMode mode_of(const Fields& fields) {
  return static_cast<InterpolateMode>(std::ranges::find(interpolate_mode_names, fields.word("mode")) -
                                      interpolate_mode_names.begin());
}

OperandShape images(const char* name, const char* size_field, const Fields& fields) {
  const Extents& size = fields.numbers(size_field);
  if (size.size() != 2) {
    throw InputError("{} {} must have two extents, rows and columns, as in 32x48; a signal is an image of one row",
                     size_field, text_of(size));
  }
  if (std::ranges::max(size) > largest_extent) {
    throw InputError("{} {} overflows: each extent may be {} at most", size_field, text_of(size), largest_extent);
  }
  return {.name = name,
          .shape = {fields.number("batch"), size[0], size[1], fields.number("channels")},
          .axes = {"batches", "rows", "columns", "channels"},
          .order = fields.word("layout") == "channels_last" ? std::vector{0, 1, 2, 3} : std::vector{0, 3, 1, 2}};
}

Description describe(Fields& fields) {
  const OperandShape x = images("x", "input", fields);
  const OperandShape y = images("y", "output", fields);
  const int taps = taps_of(mode_of(fields));
  if (taps == 1) {
    fields.set("align_corners", false);
  }
  // The filter is separable, so one pass over y is all that every algorithm must do.
  double flops = 2.0 * taps;
  for (const int64_t extent : y.shape) {
    flops *= static_cast<double>(extent);
  }
  const bool is_forward = fields.word("pass") == "fwd";
  Description description{.operands = is_forward ? std::vector{x, y} : std::vector{y, x},
                          .flops = flops,
                          .label = fmt::format("{}-{}-{}to{}-c{}", fields.word("mode"), fields.word("pass"),
                                               text_of(fields.numbers("input")), text_of(fields.numbers("output")),
                                               fields.number("channels"))};
  description.operands.back().written = true;
  return description;
}

Fields draw(Dice& dice) {
  const int64_t channels = dice.one_in(2) ? dice.pick(std::array{1, 3, 4, 8, 16, 19}) : dice.awkward_extent(64);
  // Whole ratios are the everyday kind, and the ones that put samples exactly on pixels and between them.
  const int64_t ratio = dice.one_in(3) ? dice.between(1, 4) : 0;
  Extents input;
  Extents output;
  for (const int64_t most : {16, channels > 4 ? 24 : 96}) {
    input.push_back(dice.awkward_extent(ratio == 0 ? most : most / 2));
    output.push_back(ratio == 0 ? dice.awkward_extent(most) : input.back() * ratio);
  }
  if (dice.one_in(3)) {
    std::swap(input, output);
  }
  return {{.name = "pass", .value = std::string(dice.one_in(2) ? "fwd" : "dgrad")},
          {.name = "mode", .value = std::string(dice.pick(interpolate_mode_names))},
          {.name = "align_corners", .value = dice.one_in(3)},
          {.name = "batch", .value = dice.between(1, 3)},
          {.name = "input", .value = input},
          {.name = "output", .value = output},
          {.name = "channels", .value = channels},
          {.name = "layout", .value = std::string(dice.one_in(3) ? "channels_first" : "channels_last")}};
}

/// The powers of two in the channels and in a pixel's bytes, as far as a line or a swizzle can use them.
void extend_key(Fields& key) {
  const auto channels = static_cast<uint64_t>(key.number("channels"));
  key.set("channels_pow2_factor", int64_t{std::min(std::countr_zero(channels), 4)});
  key.set("channels_stride_factor",
          int64_t{std::min(std::countr_zero(channels * size_of(dtype_named(key.word("dtype")))), 10)});
}

}  // namespace

Interpolate::Interpolate(const Problem& problem)
    : mode(mode_of(problem.fields)),
      align_corners(problem.fields.flag("align_corners")),
      is_gradient(problem.fields.word("pass") == "dgrad"),
      source(problem.operands.front()),
      target(problem.operands.back()),
      x(is_gradient ? target : source),
      y(is_gradient ? source : target),
      batch(x.shape.front()),
      channels(x.shape.back()) {}

Operation interpolate_operation() {
  using Kind = FieldRule::Kind;
  return {.name = "interpolate",
          .dtypes = {"f32", "f16", "bf16"},
          .operands = {"x", "y"},
          .fields = {{.name = "pass", .kind = Kind::choice, .fallback = "fwd", .choices = {"fwd", "dgrad"}},
                     {.name = "mode",
                      .kind = Kind::choice,
                      .required = true,
                      .choices = {interpolate_mode_names.begin(), interpolate_mode_names.end()}},
                     {.name = "align_corners", .kind = Kind::flag, .fallback = "false"},
                     {.name = "batch", .fallback = "1", .anchor_cap = batch_cap},
                     {.name = "input", .kind = Kind::numbers, .required = true, .anchor_cap = 8192},
                     {.name = "output", .kind = Kind::numbers, .required = true, .anchor_cap = 8192},
                     {.name = "channels", .required = true, .anchor_cap = 4096},
                     {.name = "layout",
                      .kind = Kind::choice,
                      .fallback = "channels_last",
                      .choices = {"channels_last", "channels_first"}}},
          .describe = describe,
          .draw = draw,
          .extend_key = extend_key};
}

}  // namespace tiletune
