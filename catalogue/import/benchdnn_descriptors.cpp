#include "catalogue/import/benchdnn_descriptors.hpp"

#include <algorithm>
#include <set>

#include "catalogue/errors.hpp"
#include "catalogue/text.hpp"

namespace tiletune::import::benchdnn {
namespace {

constexpr const char* unreadable = "an unreadable descriptor";

/// A descriptor's sizes, and the name behind them.
struct Descriptor {
  explicit Descriptor(std::string_view text) {
    // The old form of a product has an n for its columns, which a digit follows.
    size_t at = text.find_first_of("nN");
    while (at != std::string_view::npos && is_digits(text.substr(at + 1, 1))) {
      at = text.find_first_of("nN", at + 1);
    }
    sizes = lower_case(text.substr(0, at));
    sizes.erase(sizes.find_last_not_of('_') + 1);
    name = at == std::string_view::npos ? "" : text.substr(at + 1);
    std::erase(name, '"');
  }

  [[nodiscard]] bool has_tensors() const { return is_digits(sizes.substr(0, 1)); }

  /// "12x8:12x1"
  [[nodiscard]] std::vector<Extents> tensors() const {
    std::vector<Extents> tensors;
    for (const std::string_view tensor : split(sizes, ':')) {
      std::ranges::transform(split(tensor, 'x'), std::back_inserter(tensors.emplace_back()), whole_number);
    }
    if (tensors.size() < 2 || tensors.size() > 3 || tensors[0].size() != tensors[1].size()) {
      throw Skip(unreadable, excerpt(sizes));
    }
    return tensors;
  }

  std::string sizes;
  std::string name;
};

/// "mb2_ic16ih7"
class Sizes {
 public:
  explicit Sizes(std::string_view text) : text_(text) {
    while (!text.empty()) {
      const size_t digits = std::min(text.find_first_of("-0123456789"), text.size());
      const size_t end = std::min(text.find_first_not_of("-0123456789", digits), text.size());
      if (digits == 0 || digits == end) {
        throw Skip(unreadable, excerpt(text_));
      }
      values_[std::string(text.substr(0, digits))] = whole_number(text.substr(digits, end - digits));
      text.remove_prefix(std::min(text.find_first_not_of('_', end), text.size()));
    }
  }

  [[nodiscard]] bool has(const std::string& key) const { return values_.contains(key); }
  [[nodiscard]] int64_t get(const std::string& key, std::optional<int64_t> fallback = {}) const {
    if (!has(key) && !fallback) {
      throw Skip(fmt::format("a descriptor lacks '{}'", key), excerpt(text_));
    }
    return has(key) ? values_.at(key) : fallback.value_or(0);
  }

  /// For each axis, the letter whose sizes it has: only h is a square, and only d a cube.
  [[nodiscard]] std::string axes() const {
    const auto given = [&](char axis) {
      return std::ranges::any_of(std::string_view("iok"), [&](char size) { return get({size, axis}, 0) != 0; });
    };
    if (given('d')) {
      return given('h') || given('w') ? "dhw" : "ddd";
    }
    return given('h') ? (given('w') ? "hw" : "hh") : "w";
  }

  /// `plain` are whole keys, and each of `per_axis` takes d, h or w behind it.
  void allow_only(const std::set<std::string>& plain, std::string_view per_axis) const {
    for (const auto& [key, value] : values_) {
      if (!plain.contains(key) &&
          (key.size() != 2 || key.find_first_of(per_axis) != 0 || key.find_last_of("dhw") != 1)) {
        throw Skip(unreadable, excerpt(text_));
      }
    }
  }

 private:
  std::string_view text_;
  std::map<std::string, int64_t> values_;
};

std::string choice(const Choices& choices, const std::string& option, const std::string& fallback = "") {
  const auto found = choices.find(option);
  return found == choices.end() ? fallback : found->second;
}

std::string one_of(const std::map<std::string, std::string>& meanings, const std::string& word, const char* otherwise) {
  const auto found = meanings.find(word);
  if (found == meanings.end()) {
    throw Skip(otherwise, excerpt(word));
  }
  return found->second;
}

int64_t batch_of(const Sizes& sizes, const Choices& choices) {
  const int64_t batch = whole_number(choice(choices, "mb", "0"));
  return batch != 0 ? batch : sizes.get("mb", 2);
}

/// The letters of a tag go from the slowest axis to the fastest.
std::string layout_of(const std::string& tag) {
  static const std::map<std::string, std::string> layouts = [] {
    std::map<std::string, std::string> all;
    for (const char* first : {"abx", "abc", "abcd", "abcde", "ncw", "nchw", "ncdhw"}) {
      all[first] = "channels_first";
    }
    for (const char* last : {"any", "axb", "acb", "acdb", "acdeb", "nwc", "nhwc", "ndhwc"}) {
      all[last] = "channels_last";
    }
    return all;
  }();
  return one_of(layouts, tag, "a blocked or unknown memory format");
}

void add_axis(ConvCall& call, const Sizes& sizes, char axis) {
  const int64_t input = sizes.get({'i', axis});
  const int64_t stride = sizes.get({'s', axis}, 1);
  const int64_t dilation = sizes.get({'d', axis}, 0) + 1;
  const int64_t window = product(sizes.get({'k', axis}) - 1, dilation) + 1;
  if (stride < 1) {
    throw Skip("a stride is not positive");
  }
  // The padding on both sides together. Without an output, there is as much behind as in front.
  int64_t before = sizes.get({'p', axis}, 0);
  int64_t output = sizes.get({'o', axis}, 0);
  const bool has_output = output != 0;
  if (!has_output) {
    output = call.transposed ? product(input - 1, stride) + window - (2 * before)
                             : ((input - window + (2 * before)) / stride) + 1;
  }
  const int64_t total =
      product((call.transposed ? input : output) - 1, stride) - (call.transposed ? output : input) + window;
  if (has_output && !sizes.has({'p', axis})) {
    before = total / 2;
  }
  call.input.push_back(input);
  call.kernel.push_back(sizes.get({'k', axis}));
  call.stride.push_back(stride);
  call.dilation.push_back(dilation);
  call.padding.emplace_back(before, total - before);
}

Entry convolution(const Sizes& sizes, const Choices& choices, bool transposed) {
  static const std::map<std::string, std::string> passes{{"fwd_b", "fwd"},   {"fwd_d", "fwd"},   {"fwd_i", "fwd"},
                                                         {"bwd_d", "dgrad"}, {"bwd_w", "wgrad"}, {"bwd_wb", "wgrad"}};
  sizes.allow_only({"g", "mb", "ic", "oc"}, "iokspd");
  const std::string direction = choice(choices, "dir", "fwd_b");
  ConvCall call{.pass = one_of(passes, direction, "an unknown direction"),
                .transposed = transposed,
                .bias = direction.ends_with('b') || choice(choices, "bia-dt", "undef") != "undef",
                .batch = batch_of(sizes, choices),
                .in_channels = sizes.get("ic"),
                .out_channels = sizes.get("oc"),
                .groups = std::max<int64_t>(sizes.get("g", 1), 1)};
  std::ranges::for_each(sizes.axes(), [&](char axis) { add_axis(call, sizes, axis); });
  Entry entry = conv_entry(call);
  const std::string source = choice(choices, "stag", "any");
  const std::string target = choice(choices, "dtag", "any");
  const std::string& x = transposed ? target : source;
  const std::string& y = transposed ? source : target;
  entry.fields.set("layout", layout_of(x == "any" ? y : x));
  if (y != "any") {
    entry.borrowed_layouts["y"] = {{"layout", layout_of(y)}};
  }
  if (const std::string weights = choice(choices, "wtag", "any"); weights == "xba" || weights == "hwio") {
    entry.fields.set("weight_layout", "hwio");
  } else if (weights != "any") {
    const bool is_first = weights == "oihw" || (weights != "ohwi" && layout_of(weights) == "channels_first");
    entry.fields.set("weight_layout", is_first ? "oihw" : "ohwi");
  }
  return entry;
}

Entry resampling(const Sizes& sizes, const Choices& choices) {
  sizes.allow_only({"mb", "ic"}, "io");
  const std::string axes = sizes.axes();
  if (axes.size() == 3) {
    throw Skip("3-D resampling");
  }
  const auto extents = [&](char size) {
    return Extents{axes.size() == 2 ? sizes.get({size, axes.front()}) : 1, sizes.get({size, axes.back()})};
  };
  return {.op = "interpolate",
          .fields = {{"pass", choice(choices, "dir").starts_with("bwd") ? "dgrad" : "fwd"},
                     {"mode", one_of({{"nearest", "nearest_exact"}, {"linear", "bilinear"}},
                                     choice(choices, "alg", "nearest"), "an algorithm with no equivalent")},
                     {"batch", batch_of(sizes, choices)},
                     {"channels", sizes.get("ic")},
                     {"input", extents('i')},
                     {"output", extents('o')},
                     {"layout", layout_of(choice(choices, "tag", "abx"))}}};
}

bool is_reduction(const std::vector<Extents>& tensors) {
  return tensors.size() == 2 && tensors[0] != tensors[1] &&
         std::ranges::equal(tensors[0], tensors[1], [](int64_t from, int64_t to) { return to == from || to == 1; });
}

Entry reduction(const std::vector<Extents>& tensors, const Choices& choices) {
  static const std::map<std::string, std::string> functions{
      {"sum", "sum"}, {"mean", "mean"}, {"mul", "prod"}, {"min", "min"}, {"max", "max"}};
  if (!is_reduction(tensors)) {
    throw Skip("the destination is not the source with some axes reduced to 1");
  }
  const Extents& shape = tensors[0];
  std::vector<bool> reduced;
  std::ranges::transform(shape, tensors[1], std::back_inserter(reduced), std::not_equal_to());
  Extents strides;
  if (const std::string tag = choice(choices, "stag", "abx");
      tag != "any" && tag != "ab" && layout_of(tag) == "channels_last" && shape.size() > 2) {
    strides.assign(shape.size(), 1);
    int64_t stride = shape[1];
    for (size_t axis = shape.size(); axis-- > 2; stride = product(stride, shape[axis])) {
      strides[axis] = stride;
    }
    strides[0] = stride;
  }
  return reduce_entry(one_of(functions, choice(choices, "alg", "sum"), "an algorithm with no equivalent"), shape,
                      strides, reduced);
}

bool is_product(const std::vector<Extents>& tensors) {
  const Extents& a = tensors[0];
  const Extents& b = tensors[1];
  return a.size() >= 2 && a.back() == b[b.size() - 2] &&
         std::equal(a.begin(), a.end() - 2, b.begin(), [](int64_t i, int64_t j) { return i == j || i == 1 || j == 1; });
}

/// Whether a tag such as ab, ba or abdc swaps the last two axes.
bool is_transposed(const Choices& choices, const char* option, size_t rank) {
  std::string plain = std::string("abcdefghijkl").substr(0, rank);
  const std::string tag = choice(choices, option, "any");
  if (tag == "any" || tag == "abx" || tag == "ab" || tag == plain) {
    return false;
  }
  std::swap(plain.back(), plain[plain.size() - 2]);
  if (tag != plain && tag != "ba") {
    throw Skip("a blocked or unknown memory format", excerpt(tag));
  }
  return true;
}

Entry matrix_product(const std::vector<Extents>& tensors, const Choices& choices) {
  if (!is_product(tensors)) {
    throw Skip("the factors of a product do not fit each other");
  }
  const Extents& a = tensors[0];
  const Extents& b = tensors[1];
  const size_t rank = a.size();
  std::array<int64_t, 3> batches{1, 1, 1};
  for (size_t axis = 0; axis < rank - 2; ++axis) {
    batches = {product(batches[0], a[axis]), product(batches[1], b[axis]),
               product(batches[2], std::max(a[axis], b[axis]))};
  }
  const int64_t m = a[rank - 2];
  Entry entry = matmul_entry(batches[2], m, b.back(), a.back());
  entry.arrangements.clear();
  const auto add_factor = [&](const std::string& name, const char* option, int64_t batch, int64_t rows,
                              int64_t columns) {
    const bool transposed = is_transposed(choices, option, rank);
    entry.fields.set("trans_" + name, transposed);
    if (batch != batches[2] && batch != 1) {
      throw Skip("a product broadcasts only some of its batch axes");
    }
    if (batch != batches[2]) {
      entry.strides[name] = transposed ? Extents{0, 1, rows} : Extents{0, columns, 1};
    }
  };
  add_factor("a", "stag", batches[0], m, a.back());
  add_factor("b", "wtag", batches[1], a.back(), b.back());
  if (is_transposed(choices, "dtag", rank)) {
    entry.strides["c"] = {product(m, b.back()), 1, m};
  }
  if (choice(choices, "bia-dt", "undef") != "undef") {
    // A bit for each axis along which the bias varies.
    const bool is_per_column = rank < 60 && whole_number(choice(choices, "bia-mask", "2")) == int64_t{1} << (rank - 1);
    entry.fields.set("bias", is_per_column);
    entry.notes.assign(is_per_column ? 0 : 1, "a bias that is not one value a column is dropped");
  }
  return entry;
}

std::vector<Extents> factors_of(const Descriptor& descriptor) {
  if (descriptor.has_tensors()) {
    return descriptor.tensors();
  }
  const Sizes sizes(descriptor.sizes);
  sizes.allow_only({"mb", "m", "n", "k"}, "");
  std::vector<Extents> factors{{sizes.get("m"), sizes.get("k")}, {sizes.get("k"), sizes.get("n")}};
  for (Extents& factor : factors) {
    factor.insert(factor.begin(), sizes.has("mb") ? 1 : 0, sizes.get("mb", 1));
  }
  return factors;
}

/// The types of the source, the weights and the destination.
std::array<std::string, 3> types_of(const Choices& choices) {
  std::string given = choice(choices, "dt", choice(choices, "cfg", choice(choices, "sdt", "f32")));
  for (size_t at = given.find_first_of("26"); at < given.size() - 1; at = given.find_first_of("26", at + 1)) {
    given.insert(at + 1, given[at + 1] == ':' ? 0 : 1, ':');  // --cfg runs them together: bf16bf16f32.
  }
  const std::vector<std::string_view> parts = split(given, ':');
  const auto type = [](const std::string& name) {
    return one_of({{"f32", "f32"}, {"f16", "f16"}, {"bf16", "bf16"}}, name, "the type is not f32, f16 or bf16");
  };
  return {type(std::string(parts.front())), type(std::string(parts[parts.size() / 3])),
          type(choice(choices, "ddt", choices.contains("sdt") ? "f32" : std::string(parts.back())))};
}

void add_types(Entry& entry, const Choices& choices) {
  const auto [source, weights, destination] = types_of(choices);
  const bool is_gradient = choice(choices, "dir").starts_with("bwd");
  const bool writes_weights = choice(choices, "dir").starts_with("bwd_w");
  const bool has_weights = entry.op == "matmul" || entry.op == "conv";
  const std::string& read = is_gradient ? destination : source;
  if (has_weights && read != (writes_weights ? source : weights)) {
    throw Skip("the two factors differ in type");
  }
  const bool is_tf32 = has_weights && read == "f32" && choice(choices, "attr-fpmath") == "tf32";
  const std::string& written = writes_weights ? weights : (is_gradient ? source : destination);
  entry.fields.set("dtype", is_tf32 ? "tf32" : read);
  if (written != read) {
    entry.fields.set("out_dtype", written);
  }
}

/// By convention "conv1*4" is a layer that a model has four times.
void add_name(Entry& entry, std::string name) {
  if (const size_t star = name.rfind('*'); star != std::string::npos && is_digits(name.substr(star + 1))) {
    entry.fields.set("count", whole_number(name.substr(star + 1)));
    name.erase(star);
  }
  entry.fields.set("name", name);
}

}  // namespace

std::vector<std::string> possible_drivers(std::string_view text) {
  try {
    const Descriptor descriptor(text);
    std::vector<std::string> drivers;
    if (descriptor.has_tensors()) {
      drivers.insert(drivers.end(), is_product(descriptor.tensors()) ? 1 : 0, "matmul");
      drivers.insert(drivers.end(), is_reduction(descriptor.tensors()) ? 1 : 0, "reduction");
    } else if (const Sizes sizes(descriptor.sizes); sizes.has("ic") || sizes.has("m")) {
      drivers.emplace_back(sizes.has("m") ? "matmul" : (sizes.has("oc") ? "conv" : "resampling"));
    }
    return drivers;
  } catch (const Skip&) {
    return {};
  }
}

Entry translate(const std::string& driver, std::string_view text, const Choices& choices) {
  if (choice(choices, "strides").find_first_not_of(':') != std::string::npos) {
    throw Skip("--strides is not read");
  }
  const Descriptor descriptor(text);
  Entry entry;
  if (driver == "conv" || driver == "deconv") {
    entry = convolution(Sizes(descriptor.sizes), choices, driver == "deconv");
  } else if (driver == "resampling") {
    entry = resampling(Sizes(descriptor.sizes), choices);
  } else if (driver == "matmul") {
    entry = matrix_product(factors_of(descriptor), choices);
  } else if (driver == "reduction") {
    entry = reduction(descriptor.tensors(), choices);
  } else {
    throw Skip("a driver with no equivalent", "--" + driver);
  }
  add_types(entry, choices);
  add_name(entry, descriptor.name);
  return entry;
}

}  // namespace tiletune::import::benchdnn
