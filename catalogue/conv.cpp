#include "catalogue/conv.hpp"

#include <algorithm>
#include <numeric>

#include "catalogue/errors.hpp"

namespace tiletune {
namespace {

// With every term below this, the arithmetic of an axis cannot overflow.
constexpr int64_t largest_term = INT32_MAX;

const Operand& operand_named(const Problem& problem, std::string_view name) {
  return problem.operands.at(problem.operand_index(name));
}

/// Repeats a single value for every axis.
template <class List>
List per_axis(Fields& fields, const char* name, size_t rank) {
  List list = std::get<List>(*fields.find(name));
  if (list.size() != 1 && list.size() != rank) {
    throw InputError("{} has {} values, and the input has {} axes; give one, or one for each axis", name, list.size(),
                     rank);
  }
  list.resize(rank, list.front());
  fields.set(name, list);
  return list;
}

Extents output_extents(Fields& fields) {
  const Extents input = fields.numbers("input");
  const Extents kernel = fields.numbers("kernel");
  if (input.size() > 3 || kernel.size() != input.size()) {
    throw InputError("input {} and kernel {} must have the same number of extents, from 1 to 3", text_of(input),
                     text_of(kernel));
  }
  const auto stride = per_axis<Extents>(fields, "stride", input.size());
  const auto dilation = per_axis<Extents>(fields, "dilation", input.size());
  const auto padding = per_axis<Pairs>(fields, "padding", input.size());
  Extents padded;
  Extents window;
  Extents output;
  for (size_t i = 0; i < input.size(); ++i) {
    const auto [before, after] = padding[i];
    if (std::max({input[i], kernel[i], stride[i], dilation[i], before, after}) > largest_term ||
        after < -largest_term) {
      throw InputError("an extent, stride, dilation or padding overflows: each may be {} at most", largest_term);
    }
    padded.push_back(input[i] + before + after);
    window.push_back((dilation[i] * (kernel[i] - 1)) + 1);
    output.push_back(((padded[i] - window[i]) / stride[i]) + 1);
  }
  if (!std::ranges::equal(window, padded, std::less_equal())) {
    throw InputError("kernel {}{} is larger than the padded input {}; add padding or shrink it", text_of(kernel),
                     window == kernel ? "" : fmt::format(", {} with its dilation,", text_of(window)), text_of(padded));
  }
  return output;
}

/// [first, spatial..., last], with its axes in memory in the order that `layout` spells with f, s and l.
OperandShape tensor(const char* name, int64_t first, const Extents& spatial, int64_t last, std::string_view layout) {
  const bool is_weights = name == std::string_view("w");
  const std::array<const char*, 3> spatial_axes{"layers", "rows", "columns"};
  OperandShape operand{.name = name, .shape = {first}, .axes = {is_weights ? "output channels" : "batches"}};
  operand.axes.reserve(spatial.size() + 2);
  operand.order.reserve(spatial.size() + 2);
  operand.shape.insert(operand.shape.end(), spatial.begin(), spatial.end());
  operand.shape.push_back(last);
  operand.axes.insert(operand.axes.end(), spatial_axes.end() - spatial.size(), spatial_axes.end());
  operand.axes.emplace_back(is_weights ? "input channels" : "channels");
  const auto rank = static_cast<int>(spatial.size());
  for (const char part : layout) {
    for (int axis = part == 'f' ? 0 : (part == 's' ? 1 : rank + 1);
         axis <= (part == 'f' ? 0 : (part == 's' ? rank : rank + 1)); ++axis) {
      operand.order.push_back(axis);
    }
  }
  return operand;
}

Description describe(Fields& fields) {
  const Extents output = output_extents(fields);
  const int64_t groups = fields.number("groups");
  for (const char* channels : {"in_channels", "out_channels"}) {
    if (fields.number(channels) % groups != 0) {
      throw InputError("groups {} does not divide {} {}", groups, channels, fields.number(channels));
    }
  }
  const std::string& pass = fields.word("pass");
  if (fields.flag("bias") && pass != "fwd") {
    throw InputError("bias is for pass=fwd, and not for {}", pass);
  }
  const int64_t batch = fields.number("batch");
  const int64_t inputs = fields.number("in_channels");
  const int64_t outputs = fields.number("out_channels");
  const char* layout = fields.word("layout") == "channels_last" ? "fsl" : "fls";
  const std::string& weights = fields.word("weight_layout");
  OperandShape x = tensor("x", batch, fields.numbers("input"), inputs, layout);
  OperandShape w = tensor("w", outputs, fields.numbers("kernel"), inputs / groups,
                          weights == "ohwi" ? "fsl" : (weights == "oihw" ? "fls" : "slf"));
  OperandShape y = tensor("y", batch, output, outputs, layout);

  const auto volume = [](const Extents& extents) {
    return std::accumulate(extents.begin(), extents.end(), 1.0, std::multiplies<>());
  };
  Description description{
      .flops = 2 * static_cast<double>(batch) * volume(output) * volume(w.shape),
      .label = fmt::format("conv-{}-{}{}-{}to{}-k{}", pass, batch > 1 ? fmt::format("b{}-", batch) : "",
                           text_of(fields.numbers("input")), inputs, outputs, text_of(fields.numbers("kernel"))),
      .derived = {{.name = "output", .value = output}}};
  description.operands.reserve(4);
  for (OperandShape* operand :
       pass == "fwd" ? std::array{&x, &w, &y} : (pass == "dgrad" ? std::array{&y, &w, &x} : std::array{&x, &y, &w})) {
    description.operands.push_back(std::move(*operand));
  }
  description.operands.back().written = true;
  if (fields.flag("bias")) {
    description.operands.insert(description.operands.end() - 1,
                                {.name = "bias", .shape = {outputs}, .axes = {"channels"}});
  }
  return description;
}

/// These have kernels of their own, some of them only for wide windows.
void make_depthwise(Fields& fields, Dice& dice) {
  const int64_t channels = dice.awkward_extent(32);
  fields.set("groups", channels);
  fields.set("in_channels", channels);
  fields.set("out_channels", channels * (dice.one_in(4) ? dice.between(2, 3) : 1));
  if (const size_t rank = fields.numbers("input").size(); rank < 3 && dice.one_in(2)) {
    const int64_t side = dice.between(7, 10);
    fields.set("kernel", Extents(rank, side));
    fields.set("padding", Pairs(rank, {side / 2, side / 2}));
  }
}

Fields draw(Dice& dice) {
  const int rank = dice.pick(std::array{1, 2, 2, 2, 3});
  // A third are of the everyday kind, which is all that many users' kernels take.
  const bool plain = dice.one_in(3);
  const int64_t side = dice.pick(std::array{1, 3, 3, 5});
  const int64_t groups = plain || dice.one_in(2) ? 1 : dice.pick(std::array{2, 3, 4, 8});
  Extents input;
  Extents kernel;
  Extents stride;
  Extents dilation;
  Pairs padding;
  for (int axis = 0; axis < rank; ++axis) {
    input.push_back(dice.awkward_extent(std::array{128, 16, 4}.at(rank - 1)) + dice.between(0, 2));
    kernel.push_back(plain ? side : dice.between(1, 4));
    stride.push_back(plain || dice.one_in(2) ? 1 : dice.between(2, 3));
    dilation.push_back(plain || !dice.one_in(3) ? 1 : dice.between(2, 3));
    padding.emplace_back(plain ? side / 2 : dice.between(0, 3), plain ? side / 2 : dice.between(-1, 3));
  }
  const std::string pass = dice.pick(std::array{"fwd", "dgrad", "wgrad"});
  const int64_t most_channels = groups == 1 ? 64 : 8;
  Fields fields{{.name = "pass", .value = pass},
                {.name = "batch", .value = dice.between(1, 3)},
                {.name = "input", .value = input},
                {.name = "in_channels", .value = groups * dice.awkward_extent(most_channels)},
                {.name = "out_channels", .value = groups * dice.awkward_extent(most_channels)},
                {.name = "kernel", .value = kernel},
                {.name = "groups", .value = groups},
                {.name = "stride", .value = stride},
                {.name = "dilation", .value = dilation},
                {.name = "padding", .value = padding},
                {.name = "bias", .value = pass == "fwd" && dice.one_in(3)},
                {.name = "layout", .value = std::string(dice.one_in(3) ? "channels_first" : "channels_last")}};
  if (dice.one_in(4)) {
    make_depthwise(fields, dice);
  }
  if (dice.one_in(4)) {
    fields.set("weight_layout", std::string(dice.pick(std::array{"ohwi", "oihw", "hwio"})));
  }
  return fields;
}

}  // namespace

Conv::Conv(const Problem& problem)
    : pass(problem.fields.word("pass") == "fwd" ? Pass::fwd
                                                : (problem.fields.word("pass") == "dgrad" ? Pass::dgrad : Pass::wgrad)),
      x(operand_named(problem, "x")),
      w(operand_named(problem, "w")),
      y(operand_named(problem, "y")),
      bias(problem.fields.flag("bias") ? &operand_named(problem, "bias") : nullptr),
      batch(x.shape.front()),
      groups(problem.fields.number("groups")),
      group_inputs(w.shape.back()),
      group_outputs(w.shape.front() / groups),
      rank(static_cast<int>(x.shape.size()) - 2) {
  for (int i = 0; i < rank; ++i) {
    const auto [before, after] = std::get<Pairs>(*problem.fields.find("padding"))[i];
    axes.at(3 - rank + i) = {.input = x.shape[i + 1],
                             .output = y.shape[i + 1],
                             .taps = w.shape[i + 1],
                             .stride = problem.fields.numbers("stride")[i],
                             .dilation = problem.fields.numbers("dilation")[i],
                             .before = before,
                             .after = after};
  }
}

Operation conv_operation() {
  using Kind = FieldRule::Kind;
  return {.name = "conv",
          .dtypes = {"f32", "tf32", "f16", "bf16"},
          .operands = {"x", "w", "bias", "y"},
          .derived = {"output"},
          .fields = {{.name = "pass", .kind = Kind::choice, .fallback = "fwd", .choices = {"fwd", "dgrad", "wgrad"}},
                     {.name = "batch", .fallback = "1", .anchor_cap = batch_cap},
                     {.name = "input", .kind = Kind::numbers, .required = true, .anchor_cap = side_cap},
                     {.name = "in_channels", .required = true, .anchor_cap = side_cap, .counted_per = "groups"},
                     {.name = "out_channels", .required = true, .anchor_cap = side_cap, .counted_per = "groups"},
                     {.name = "kernel", .kind = Kind::numbers, .required = true},
                     {.name = "groups", .fallback = "1", .anchor_cap = side_cap},
                     {.name = "stride", .kind = Kind::numbers, .fallback = "1"},
                     {.name = "dilation", .kind = Kind::numbers, .fallback = "1"},
                     {.name = "padding", .kind = Kind::pairs, .fallback = "0", .least = 0},
                     {.name = "bias", .kind = Kind::flag, .fallback = "false"},
                     {.name = "layout",
                      .kind = Kind::choice,
                      .fallback = "channels_last",
                      .choices = {"channels_last", "channels_first"}},
                     {.name = "weight_layout",
                      .kind = Kind::choice,
                      .choices = {"ohwi", "oihw", "hwio"},
                      .fallback_from = [](const Fields& earlier) -> std::string {
                        return earlier.word("layout") == "channels_last" ? "ohwi" : "oihw";
                      }}},
          .describe = describe,
          .draw = draw};
}

}  // namespace tiletune
