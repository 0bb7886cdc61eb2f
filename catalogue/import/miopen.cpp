#include <algorithm>
#include <span>

#include "catalogue/import/entry.hpp"
#include "catalogue/import/formats.hpp"
#include "catalogue/limits.hpp"
#include "catalogue/text.hpp"

namespace tiletune::import {
namespace {

constexpr std::string_view program = "miopendriver";

struct Flag {
  char letter;
  std::string_view name;
  std::string_view fallback;
};

// clang-format off
constexpr std::array<Flag, 55> known_flags{{
    {'n', "batchsize", "100"},  {'c', "in_channels", "3"},   {'k', "out_channels", "32"}, {'g', "group_count", "1"},
    {'!', "in_d", "32"},        {'H', "in_h", "32"},         {'W', "in_w", "32"},
    {'@', "fil_d", "3"},        {'y', "fil_h", "3"},         {'x', "fil_w", "3"},
    {'$', "pad_d", "0"},        {'p', "pad_h", "0"},         {'q', "pad_w", "0"},
    {'#', "conv_stride_d", "1"}, {'u', "conv_stride_h", "1"}, {'v', "conv_stride_w", "1"},
    {'^', "dilation_d", "1"},   {'l', "dilation_h", "1"},    {'j', "dilation_w", "1"},
    {'%', "trans_output_pad_d", "0"}, {'Y', "trans_output_pad_h", "0"}, {'X', "trans_output_pad_w", "0"},
    {'_', "spatial_dim", "2"},  {'m', "mode", "conv"},       {'F', "forw", "0"},          {'b', "bias", "0"},
    {'I', "in_layout", "nchw"}, {'f', "fil_layout", "nchw"}, {'O', "out_layout", "nchw"}, {'z', "pad_mode", "default"},
    {'Z', "tensor_vect", "0"},  {'L', "vector_length", "1"}, {'r', "pad_val", "0"},
    {'U', "in_cast_type", "-1"}, {'T', "out_cast_type", "-1"}, {'R', "wei_cast_type", "-1"},
    // These say how the driver runs, and not what.
    {'i', "iter"}, {'V', "verify"}, {'t', "time"}, {'w', "wall"}, {'s', "search"}, {'P', "printconv"},
    {'o', "dump_output"}, {'d', "in_data"}, {'e', "weights"}, {'a', "in_bias"}, {'D', "dout_data"}, {'S', "solution"},
    {'C', "verification_cache"}, {'G', "gpubuffer_check"}, {0, "gpualloc"}, {0, "use_hip_graph"}, {0, "tuning_policy"},
    {0, "init_output_nan"}, {0, "math_type"}}};
// clang-format on

bool is_flag(std::string_view word) { return word.size() > 1 && word.front() == '-'; }

/// The flags of one command, by their long names.
class Flags {
 public:
  /// Reads up to the first word that is no flag, where a log's own text or a shell's begins.
  explicit Flags(std::span<const std::string_view> words) {
    for (const Flag& flag : known_flags) {
      values_[flag.name] = flag.fallback;
    }
    for (; !words.empty() && is_flag(words.front()); words = words.subspan(2)) {
      const std::string name = lower_case(words.front().substr(2));
      const auto* flag = std::ranges::find_if(known_flags, [&](const Flag& one) {
        return words.front()[1] == '-' ? one.name == name : name.empty() && one.letter == words.front()[1];
      });
      if (flag == known_flags.end() || words.size() < 2) {
        throw Skip(flag == known_flags.end() ? "an unknown flag" : "a flag has no value", excerpt(words.front()));
      }
      values_[flag->name] = lower_case(words[1].substr(0, words[1].find_last_not_of("\"',;") + 1));
    }
    const auto is_driver_flag = [](std::string_view word) { return is_flag(word) && word.size() == 2; };
    if (!words.empty() && is_digits(words.front()) && std::ranges::any_of(words, is_driver_flag)) {
      throw Skip("a value has no flag", excerpt(words.front()));
    }
  }

  [[nodiscard]] const std::string& word(std::string_view name) const { return values_.at(name); }
  [[nodiscard]] int64_t number(std::string_view name) const { return whole_number(word(name)); }

  [[nodiscard]] Extents per_axis(const std::string& prefix) const {
    const int64_t rank = number("spatial_dim");
    if (rank != 2 && rank != 3) {
      throw Skip("the spatial rank is not 2 or 3");
    }
    Extents values;
    for (const char axis : std::string_view("dhw").substr(3 - rank)) {
      values.push_back(number(prefix + '_' + axis));
    }
    return values;
  }

  [[nodiscard]] bool is_channels_last(std::string_view name) const {
    const std::string& layout = word(name);
    if (layout != "nchw" && layout != "ncdhw" && layout != "nhwc" && layout != "ndhwc") {
      throw Skip("a layout is neither channels first nor last", excerpt(layout));
    }
    return layout.ends_with('c');
  }

 private:
  std::map<std::string_view, std::string> values_;
};

Pairs padding_of(const Flags& flags, const ConvCall& call) {
  const std::string& mode = flags.word("pad_mode");
  if (mode != "default" && mode != "same" && mode != "valid") {
    throw Skip("an unknown padding mode", excerpt(mode));
  }
  const auto all_ones = [](const Extents& values) { return std::ranges::count(values, 1) == std::ssize(values); };
  const bool mode_decides = mode != "default" && !call.transposed && (all_ones(call.dilation) || all_ones(call.kernel));
  Pairs padding;
  for (int64_t pad : flags.per_axis("pad")) {
    const size_t i = padding.size();
    if (mode_decides && call.stride[i] > 0) {
      // The driver pads both sides alike, and so loses an odd pixel.
      const int64_t last_step = ((call.input[i] - 1) % call.stride[i]) + 1;
      pad = mode == "same" ? std::max<int64_t>(call.kernel[i] - last_step, 0) / 2 : 0;
    }
    padding.emplace_back(pad, pad);
  }
  return padding;
}

Entry translate(const Flags& flags, const std::string& dtype, const std::string& pass) {
  if (flags.number("tensor_vect") != 0 || flags.number("vector_length") != 1 || flags.word("pad_val") != "0" ||
      flags.word("in_cast_type") + flags.word("out_cast_type") + flags.word("wei_cast_type") != "-1-1-1") {
    throw Skip("vectorised tensors, cast types or a padding value");
  }
  if (flags.word("mode") != "conv" && flags.word("mode") != "trans") {
    throw Skip("the mode is neither conv nor trans", excerpt(flags.word("mode")));
  }
  ConvCall call{.pass = pass,
                .transposed = flags.word("mode") == "trans",
                .bias = flags.number("bias") != 0,
                .batch = flags.number("batchsize"),
                .in_channels = flags.number("in_channels"),
                .out_channels = flags.number("out_channels"),
                .groups = std::max<int64_t>(flags.number("group_count"), 1),
                .input = flags.per_axis("in"),
                .kernel = flags.per_axis("fil"),
                .stride = flags.per_axis("conv_stride"),
                .dilation = flags.per_axis("dilation"),
                .output_padding = flags.per_axis("trans_output_pad")};
  call.padding = padding_of(flags, call);
  Entry entry = conv_entry(call);
  entry.fields.set("dtype", dtype);
  entry.fields.set("weight_layout", flags.is_channels_last("fil_layout") ? "ohwi" : "oihw");
  const bool x_last = flags.is_channels_last(call.transposed ? "out_layout" : "in_layout");
  const bool y_last = flags.is_channels_last(call.transposed ? "in_layout" : "out_layout");
  entry.fields.set("layout", x_last ? "channels_last" : "channels_first");
  if (x_last != y_last) {
    entry.borrowed_layouts["y"] = {{"layout", y_last ? "channels_last" : "channels_first"}};
  }
  return entry;
}

/// The words from the driver's subcommand on, or none. A bare `conv -n 1` counts too.
std::vector<std::string_view> command_in(std::string_view line) {
  const std::string lower = lower_case(line);
  const size_t start = lower.rfind(program);
  if (trimmed(line).starts_with('#') || (start == std::string::npos && !trimmed(lower).starts_with("conv"))) {
    return {};
  }
  std::vector<std::string_view> words = words_of(line.substr(start == std::string::npos ? 0 : start, longest_line));
  words.erase(words.begin(), words.begin() + (start == std::string::npos ? 0 : 1));
  const bool is_command = words.size() > 1 ? is_flag(words[1]) : start != std::string::npos && words.size() == 1;
  return is_command ? words : std::vector<std::string_view>();
}

void read_command(std::span<const std::string_view> words, const std::string& place, int64_t repeats, Intake& intake) {
  static const std::map<std::string, std::string> types{{"conv", "f32"}, {"convfp16", "f16"}, {"convbfp16", "bf16"}};
  try {
    const auto type = types.find(lower_case(words.front()));
    if (type == types.end()) {
      throw Skip("not a convolution in f32, f16 or bf16", excerpt(words.front()));
    }
    const Flags flags(words.subspan(1));
    const int64_t passes = flags.number("forw");
    if (passes < 0 || passes > 7) {
      throw Skip("-F is not from 0 to 7");
    }
    for (const auto& [bit, pass] : {std::pair{1, "fwd"}, {2, "dgrad"}, {4, "wgrad"}}) {
      if (passes == 0 || (passes & bit) != 0) {
        offer(intake, place, repeats, [&, pass = pass] { return translate(flags, type->second, pass); });
      }
    }
  } catch (const Skip& skip) {
    intake.skip(skip, place, repeats);
  }
}

}  // namespace

bool is_miopen(std::string_view text) {
  for (Lines lines(text); lines.advance();) {
    if (!command_in(lines.line()).empty()) {
      return true;
    }
  }
  return false;
}

void read_miopen(std::string_view text, const std::string& file, Intake& intake) {
  // A log repeats a few commands very often, so each is counted first and read once.
  struct Command {
    std::string text;
    int line;
    int64_t repeats = 0;
  };
  std::vector<Command> commands;
  std::unordered_map<std::string, size_t> places;
  for (JoinedLines lines(text, " "); lines.advance();) {
    if (const std::vector<std::string_view> words = command_in(lines.line()); !words.empty()) {
      const std::string command(words.front().begin(), words.back().end());
      const auto [place, is_new] = places.try_emplace(command, commands.size());
      if (is_new) {
        commands.push_back({.text = command, .line = lines.number()});
      }
      ++commands[place->second].repeats;
    }
  }
  for (const auto& [command, line, repeats] : commands) {
    read_command(words_of(command), fmt::format("{}:{}", file, line), repeats, intake);
  }
}

}  // namespace tiletune::import
