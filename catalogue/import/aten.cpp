#include "catalogue/import/aten.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "catalogue/import/aten_slots.hpp"
#include "catalogue/import/entry.hpp"

namespace tiletune::import::aten {
namespace {

using Names = std::set<std::string_view>;

constexpr std::string_view prefix = "aten::";

const Names& products() {
  static const Names names{"mm",  "bmm",    "addmm",    "baddbmm",           "mv",      "addmv",
                           "dot", "addmm_", "baddbmm_", "_addmm_activation", "_int_mm", "_scaled_mm"};
  return names;
}

const Names& reductions() {
  static const Names names{"sum",
                           "mean",
                           "prod",
                           "amax",
                           "amin",
                           "max",
                           "min",
                           "argmax",
                           "argmin",
                           "any",
                           "all",
                           "topk",
                           "linalg_vector_norm"};
  return names;
}

bool is_resampling(std::string_view name) { return name.starts_with("upsample_") || name.starts_with("_upsample_"); }

void require(bool condition) {
  if (!condition) {
    throw Skip("the shapes of a call do not fit its operator");
  }
}

std::string common_type(const Tensor& first, const Tensor& second) {
  if (first.dtype != second.dtype) {
    throw Skip("the two factors differ in type");
  }
  return first.dtype;
}

/// A vector is a matrix of one row if it is the left factor, and of one column otherwise.
Tensor as_batch(Tensor factor, bool is_left) {
  require(factor.shape.size() <= 3);
  for (size_t place = factor.shape.size() == 1 && !is_left ? 1 : 0; factor.shape.size() < 3; place = 0) {
    factor.shape.insert(factor.shape.begin() + place, 1);
    factor.strides.insert(factor.strides.begin() + place, 0);
  }
  return factor;
}

Entry matrix_product(std::string_view name, const Slots& slots) {
  const bool has_addend = name.find("add") != std::string_view::npos;
  const Tensor a = as_batch(slots.tensor(has_addend ? 1 : 0), true);
  const Tensor b = as_batch(slots.tensor(has_addend ? 2 : 1), false);
  require(a.shape[0] == b.shape[0] && a.shape[2] == b.shape[1]);
  Entry entry = matmul_entry(a.shape[0], a.shape[1], b.shape[2], a.shape[2]);
  entry.fields.set("dtype", common_type(a, b));
  entry.strides = {{"a", a.strides}, {"b", b.strides}};
  if (!has_addend) {
    return entry;
  }
  const std::vector<double> one{1};
  const bool adds = slots.reals(3) != std::vector<double>{0};
  if (slots.reals(4) != one || (adds && slots.reals(3) != one)) {
    throw Skip("a product is scaled by alpha or beta");
  }
  if (name == "_addmm_activation") {
    entry.notes.emplace_back("a fused activation is dropped");
  }
  if (adds) {
    const Tensor addend = as_batch(slots.tensor(0), name != "addmv");
    const auto varies = [&](size_t axis) { return addend.shape[axis] > 1 && addend.strides[axis] != 0; };
    if (!varies(0) && !varies(1) && addend.dtype == a.dtype) {
      entry.fields.set("bias", true);
      entry.strides["bias"] = {varies(2) ? addend.strides[2] : 0};
    } else {
      entry.notes.emplace_back("a bias that is not one value a column is dropped");
    }
  }
  return entry;
}

/// The forward call is (x, w, bias, geometry...), and the backward one (dy, x, w, bias sizes, geometry..., mask).
Entry convolution(const Slots& slots, const std::string& pass) {
  const size_t first = pass == "fwd" ? 0 : 1;
  const Tensor x = slots.tensor(first);
  const Tensor w = slots.tensor(first + 1);
  require(x.shape.size() >= 3 && w.shape.size() == x.shape.size());
  const auto per_axis = [&](size_t slot) {
    Extents values = slots.numbers(first + slot);
    require(values.size() == 1 || values.size() == x.shape.size() - 2);
    values.resize(x.shape.size() - 2, values.front());
    return values;
  };
  ConvCall call{.pass = pass,
                .transposed = slots.flag(first + 6),
                .bias = pass == "fwd" ? !slots.shape(2).empty() : slots.flag(10, 2),
                .batch = x.shape[0],
                .in_channels = x.shape[1],
                .groups = slots.number(first + 8),
                .input = {x.shape.begin() + 2, x.shape.end()},
                .kernel = {w.shape.begin() + 2, w.shape.end()},
                .stride = per_axis(3),
                .dilation = per_axis(5),
                .output_padding = per_axis(7)};
  call.out_channels = call.transposed ? product(w.shape[1], call.groups) : w.shape[0];
  std::ranges::for_each(per_axis(4), [&](int64_t pad) { call.padding.emplace_back(pad, pad); });

  Entry entry = conv_entry(call);
  entry.fields.set("dtype", common_type(x, w));
  for (const char* layout : {"channels_first", "channels_last"}) {
    for (const bool is_usual : {true, false}) {
      const bool is_oihw = is_usual == (layout == std::string_view("channels_first"));
      entry.arrangements.push_back({{"layout", layout}, {"weight_layout", is_oihw ? "oihw" : "ohwi"}});
    }
  }
  // A gradient is a new, dense tensor. It follows its input's layout only as far as the arrangement does.
  const auto add_strides = [&](const char* name, const Tensor& tensor, bool is_read) {
    (is_read ? entry.strides : entry.layout_hints)[name] = tensor.strides_with_channels_last();
  };
  add_strides(call.transposed ? "y" : "x", x, pass != "dgrad");
  add_strides("w", w, pass != "wgrad");
  if (pass != "fwd") {
    const Tensor gradient = slots.tensor(0);
    require(gradient.shape.size() == x.shape.size());
    add_strides(call.transposed ? "x" : "y", gradient, true);
  }
  return entry;
}

std::vector<bool> reduced_axes(const Extents& axes, int64_t rank) {
  std::vector<bool> reduced(rank, axes.empty());
  for (const int64_t axis : axes) {
    require(axis >= -rank && axis < rank);
    reduced[(axis + rank) % rank] = true;
  }
  return reduced;
}

/// The last argument of sum, mean and prod may name a type, by its number in c10::ScalarType.
void add_output_type(Entry& entry, const Slots& slots, size_t slot) {
  static const std::map<int64_t, std::string> types{{5, "f16"}, {6, "f32"}, {15, "bf16"}};
  if (slots.is_scalar(slot)) {
    const auto type = types.find(slots.number(slot));
    if (type == types.end()) {
      throw Skip("the type is not f32, f16 or bf16");
    }
    entry.fields.set("out_dtype", type->second);
  }
}

Entry reduction(std::string_view name, const Slots& slots) {
  const Tensor x = slots.tensor(0);
  const bool is_norm = name == "linalg_vector_norm";
  const bool accumulates = name == "sum" || name == "mean" || name == "prod";
  if (is_norm && slots.reals(1) != std::vector<double>{INFINITY}) {
    throw Skip("a norm other than the largest magnitude");
  }
  if (name == "topk" && !slots.flag(3)) {
    throw Skip("the smallest k");
  }
  // sum(x, dtype) and its like have no axes, and their second argument is not one.
  const size_t axis_slot = is_norm || name == "topk" ? 2 : 1;
  const bool has_axes = !accumulates || slots.size() > 3;
  const Extents axes =
      has_axes && slots.size() > axis_slot && !slots.is_tensor(axis_slot) ? slots.numbers(axis_slot) : Extents();

  const std::string function(is_norm ? "max_abs" : (name == "amax" || name == "amin" ? name.substr(1) : name));
  Entry entry = reduce_entry(function, x.shape, x.strides, reduced_axes(axes, std::ssize(x.shape)));
  entry.fields.set("dtype", x.dtype);
  entry.fields.set("with_indices", name == "topk" || ((name == "max" || name == "min") && !axes.empty()));
  if (name == "topk") {
    entry.fields.set("k", slots.number(1));
  }
  if (accumulates) {
    add_output_type(entry, slots, has_axes ? 3 : 1);
  }
  return entry;
}

std::string resampling_mode(std::string_view name) {
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  if (has("3d") || has("_aa")) {
    throw Skip(has("3d") ? "3-D resampling" : "resampling with antialiasing");
  }
  if (has("nearest")) {
    return has("exact") ? "nearest_exact" : "nearest";
  }
  if (!has("linear") && !has("bicubic")) {
    throw Skip("an unknown kind of resampling", std::string(name));
  }
  return has("linear") ? "bilinear" : "bicubic";
}

/// Forward: (x, output size, [align_corners,] scales). Backward: (dy, output size, input shape, [align_corners,]
/// scales).
Entry resampling(std::string_view name, const Slots& slots) {
  const std::string mode = resampling_mode(name);
  const bool is_backward = name.ends_with("_backward");
  const bool is_filtered = !mode.starts_with("nearest");
  Tensor source = slots.tensor(0);
  const size_t rank = source.shape.size();
  require(rank == 3 || rank == 4);
  const size_t after_sizes = is_backward ? 3 : 2;

  Entry entry{.op = "interpolate", .arrangements = {{{"layout", "channels_first"}}, {{"layout", "channels_last"}}}};
  Extents input = is_backward ? slots.numbers(2) : source.shape;
  require(input.size() == rank);
  input.erase(input.begin(), input.begin() + 2);
  Extents output = is_backward ? Extents(source.shape.begin() + 2, source.shape.end()) : slots.numbers(1);
  if (output.empty()) {
    for (const double scale : slots.reals(after_sizes + (is_filtered ? 1 : 0))) {
      require(output.size() < input.size() && scale > 0 && scale * static_cast<double>(input[output.size()]) < 0x1p60);
      output.push_back(static_cast<int64_t>(scale * static_cast<double>(input[output.size()])));
    }
  }
  require(output.size() == input.size());
  if (rank == 3) {
    input.insert(input.begin(), 1);
    output.insert(output.begin(), 1);
    source.strides.insert(source.strides.begin() + 2, 0);
  }
  entry.fields = {{"dtype", source.dtype},
                  {"pass", is_backward ? "dgrad" : "fwd"},
                  {"mode", mode},
                  {"align_corners", is_filtered && slots.flag(after_sizes)},
                  {"batch", source.shape[0]},
                  {"channels", source.shape[1]},
                  {"input", input},
                  {"output", output}};
  entry.strides[is_backward ? "y" : "x"] = source.strides_with_channels_last();
  return entry;
}

Entry translate(std::string_view name, const Slots& slots) {
  if (name == "convolution") {
    return convolution(slots, "fwd");
  }
  if (is_resampling(name)) {
    return resampling(name, slots);
  }
  return products().contains(name) ? matrix_product(name, slots) : reduction(name, slots);
}

}  // namespace

bool is_of_interest(std::string_view name, const Arguments& arguments) {
  if (!name.starts_with(prefix)) {
    return false;
  }
  name.remove_prefix(prefix.size());
  if (name == "max" || name == "min") {
    return !Slots(arguments).is_tensor(1);  // With a second tensor they work element by element.
  }
  return name == "convolution" || name == "convolution_backward" || is_resampling(name) || products().contains(name) ||
         reductions().contains(name);
}

void offer_call(const std::string& name, const Arguments& arguments, const std::string& place, int64_t repeats,
                Intake& intake) {
  const std::string_view bare = std::string_view(name).substr(prefix.size());
  const Slots slots(arguments);
  if (bare != "convolution_backward") {
    offer(intake, place, repeats, [&] { return translate(bare, slots); });
    return;
  }
  try {
    const bool of_input = slots.flag(10, 0);
    const bool of_weights = slots.flag(10, 1);
    if (!of_input && !of_weights) {
      throw Skip("a convolution's backward call computes only the gradient of its bias");
    }
    for (const auto& [is_computed, pass] : {std::pair{of_input, "dgrad"}, {of_weights, "wgrad"}}) {
      if (is_computed) {
        offer(intake, place, repeats, [&, pass = pass] { return convolution(slots, pass); });
      }
    }
  } catch (const Skip& skip) {
    intake.skip(skip, place, repeats);
  }
}

}  // namespace tiletune::import::aten
