#include "catalogue/import/entry.hpp"

#include <algorithm>
#include <charconv>

#include "catalogue/errors.hpp"

namespace tiletune::import {
namespace {

Problem packed_problem(const Entry& entry, const Fields& arrangement) {
  Fields fields = entry.fields;
  std::ranges::for_each(arrangement, [&](const Field& field) { fields.set(field.name, field.value); });
  return make_problem(settings_for(entry.op, fields, ""), "");
}

/// The stride of an axis of extent 1 says nothing, so it becomes the packed one.
Extents real_strides(const std::map<std::string, Extents>& known, const Operand& packed) {
  const auto given = known.find(packed.name);
  Extents strides = packed.strides;
  for (size_t axis = 0; given != known.end() && axis < strides.size(); ++axis) {
    strides[axis] = packed.shape[axis] > 1 ? given->second.at(axis) : strides[axis];
  }
  return strides;
}

/// A point for each operand that needs strides of its own, and another if even its contiguous axis differs.
int misfit(const Entry& entry, const Problem& packed) {
  int points = 0;
  for (const Operand& operand : packed.operands) {
    const Extents strides =
        real_strides(entry.layout_hints.contains(operand.name) ? entry.layout_hints : entry.strides, operand);
    const auto agree = [](int64_t left, int64_t right) { return (left == 1) == (right == 1); };
    points += (strides == operand.strides ? 0 : 1) + (std::ranges::equal(strides, operand.strides, agree) ? 0 : 1);
  }
  return points;
}

/// The entry's fields, with the best arrangement and the strides that it does not explain.
Fields arranged(Entry entry) {
  for (const auto& [name, arrangement] : entry.borrowed_layouts) {
    const Problem lender = packed_problem(entry, arrangement);
    entry.strides[name] = lender.operands.at(lender.operand_index(name)).strides;
  }
  Fields fields = entry.fields;
  if (entry.strides.empty()) {
    return fields;
  }
  const Fields best =
      entry.arrangements.empty() ? Fields() : std::ranges::min(entry.arrangements, {}, [&](const Fields& one) {
        return misfit(entry, packed_problem(entry, one));
      });
  std::ranges::for_each(best, [&](const Field& field) { fields.set(field.name, field.value); });
  for (const Operand& operand : packed_problem(entry, best).operands) {
    if (const Extents strides = real_strides(entry.strides, operand); strides != operand.strides) {
      fields.set("strides." + operand.name, strides);
    }
  }
  return fields;
}

Problem problem_of(const Entry& entry, Intake& intake, const std::string& place) {
  std::optional<Fields> fields;
  try {
    fields = arranged(entry);
    return intake.make(settings_for(entry.op, *fields, ""), "");
  } catch (const InputError& error) {
    std::string_view message = error.what();
    message.remove_prefix(message.starts_with(": ") ? 2 : 0);
    if (fields && problem_if_valid(entry.op, *fields)) {
      throw InputError("{}: with --set, {}", place, message);
    }
    throw Skip("not a valid problem", std::string(message));
  }
}

void transpose(ConvCall& call) {
  for (size_t i = 0; i < call.input.size(); ++i) {
    auto& [before, after] = call.padding[i];
    const int64_t extra = call.output_padding.empty() ? 0 : call.output_padding[i];
    call.input[i] = product(call.input[i] - 1, call.stride[i]) + product(call.kernel[i] - 1, call.dilation[i]) + 1 -
                    before - after + extra;
    // A dilated window may be followed by a stride or more of extra pixels, which must not make another output.
    after -= extra >= call.stride[i] ? extra : 0;
  }
  std::swap(call.in_channels, call.out_channels);
  call.pass = call.pass == "wgrad" ? "wgrad" : (call.pass == "fwd" ? "dgrad" : "fwd");
}

// Sums of a few such numbers still fit.
constexpr int64_t largest_number = int64_t{1} << 60;

}  // namespace

void offer(Intake& intake, const std::string& place, int64_t repeats, const std::function<Entry()>& translate) {
  try {
    const Entry entry = translate();
    Problem problem = problem_of(entry, intake, place);
    problem.place = place;
    problem.count = product(problem.count, repeats);
    const std::string identity = problem.line;
    intake.merge(std::move(problem), identity, repeats);
    std::ranges::for_each(entry.notes, [&](const std::string& note) { intake.note(note, place, repeats); });
  } catch (const Skip& skip) {
    intake.skip(skip, place, repeats);
  }
}

int64_t whole_number(std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || number > largest_number || number < -largest_number) {
    throw Skip("a value is not a whole number below 2^60", excerpt(text));
  }
  return number;
}

int64_t product(int64_t left, int64_t right) {
  if (std::abs(static_cast<double>(left) * static_cast<double>(right)) > static_cast<double>(largest_number)) {
    throw Skip("a size overflows");
  }
  return left * right;
}

Entry matmul_entry(int64_t batch, int64_t m, int64_t n, int64_t k) {
  Entry entry{.op = "matmul", .fields = {{"batch", batch}, {"m", m}, {"n", n}, {"k", k}}};
  for (const bool trans_a : {false, true}) {
    for (const bool trans_b : {false, true}) {
      entry.arrangements.push_back({{"trans_a", trans_a}, {"trans_b", trans_b}});
    }
  }
  return entry;
}

Entry conv_entry(ConvCall call) {
  Entry entry{.op = "conv"};
  const bool has_bias = call.bias && call.pass == "fwd" && !call.transposed;
  if (call.bias && call.pass == "wgrad") {
    entry.notes.emplace_back("the gradient of a bias is dropped");
  } else if (call.bias && call.pass == "fwd" && call.transposed) {
    entry.notes.emplace_back("the bias of a transposed convolution is dropped");
  }
  if (call.transposed) {
    transpose(call);
  }
  entry.fields = {{"pass", call.pass},
                  {"batch", call.batch},
                  {"input", call.input},
                  {"in_channels", call.in_channels},
                  {"out_channels", call.out_channels},
                  {"kernel", call.kernel},
                  {"groups", call.groups},
                  {"stride", call.stride},
                  {"dilation", call.dilation},
                  {"padding", call.padding},
                  {"bias", has_bias}};
  return entry;
}

Entry reduce_entry(const std::string& function, const Extents& shape, Extents strides,
                   const std::vector<bool>& reduced) {
  if (strides.empty()) {
    strides.assign(shape.size(), 1);
    for (size_t axis = shape.size(); axis-- > 1;) {
      strides[axis - 1] = product(strides[axis], shape[axis]);
    }
  }
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (reduced[axis] && shape[axis] != 1) {
      axes.push_back(axis);
    }
  }
  if (axes.empty()) {
    axes.push_back(std::ranges::find(reduced, true) - reduced.begin());
  }
  const size_t first = axes.front();
  const size_t last = axes.back();
  if (first == shape.size()) {
    throw Skip("a reduction over no axis");
  }
  for (size_t axis = first; axis <= last; ++axis) {
    if (!reduced[axis] && shape[axis] != 1) {
      throw Skip("a reduction over axes that are not adjacent");
    }
  }
  // Only indices depend on the order in which the elements are met.
  if (!function.starts_with("arg")) {
    std::ranges::stable_sort(axes, std::greater(), [&](size_t axis) { return strides[axis]; });
  }
  int64_t length = shape[axes.front()];
  for (size_t i = 1; i < axes.size(); ++i) {
    if (strides[axes[i - 1]] != product(strides[axes[i]], shape[axes[i]])) {
      throw Skip("a reduction over axes that are not adjacent in memory");
    }
    length = product(length, shape[axes[i]]);
  }
  const auto merged = [&](Extents list, int64_t item) {
    list[first] = item;
    list.erase(list.begin() + first + 1, list.begin() + last + 1);
    return list;
  };
  return {.op = "reduce",
          .fields = {{"fn", function}, {"shape", merged(shape, length)}, {"axis", static_cast<int64_t>(first)}},
          .strides = {{"x", merged(strides, strides[axes.back()])}}};
}

}  // namespace tiletune::import
