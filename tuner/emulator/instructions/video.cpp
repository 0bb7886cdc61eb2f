#include <algorithm>

#include "tuner/emulator/instructions/lanewise.hpp"

// vadd and its kin, on whole words or on each half or byte, which CUDA's SIMD intrinsics are made of.
namespace tiletune::emulator {
namespace {

using Operation = std::function<Wide(Wide, Wide)>;

Operation take_operation(Decoder& decoder, std::string_view name) {
  if (name == "vset") {
    // A bit each for less, equal and greater.
    return [holds = 1 + decoder.choose({"lt", "eq", "le", "gt", "ne", "ge"})](Wide a, Wide b) -> Wide {
      return (holds >> (a < b ? 0 : (a == b ? 1 : 2))) & 1;
    };
  }
  if (name == "vshl" || name == "vshr") {
    return [goes_left = name == "vshl", clamps = decoder.choose({"wrap", "clamp"}) == 1](Wide a, Wide b) {
      const Wide distance = clamps ? std::min<Wide>(b, 32) : b % 32;
      return goes_left ? a * (Wide{1} << distance) : a >> distance;
    };
  }
  static const std::map<std::string_view, Operation> operations{
      {"vadd", std::plus()},
      {"vsub", std::minus()},
      {"vabsdiff", [](Wide a, Wide b) { return a < b ? b - a : a - b; }},
      {"vavrg", [](Wide a, Wide b) { return (a + b + (a + b >= 0 ? 1 : 0)) >> 1; }},
      {"vmin", [](Wide a, Wide b) { return std::min(a, b); }},
      {"vmax", [](Wide a, Wide b) { return std::max(a, b); }}};
  return operations.at(name);
}

/// An operand, and the digits of its selector: .b1, .h0 or .b3210.
struct Selection {
  ptx::Operand operand;
  int bits;
  std::vector<int> parts;  ///< The last digit first.
};

Selection select(Decoder& decoder, size_t index, int bits, std::vector<int> otherwise) {
  Selection selection{.operand = decoder.operand(index), .bits = bits, .parts = std::move(otherwise)};
  if (selection.operand.kind == ptx::Operand::Kind::reg && !selection.operand.name.empty()) {
    const std::string_view selector = std::exchange(selection.operand.name, "");
    selection.bits = selector.front() == 'b' ? 8 : 16;
    selection.parts.clear();
    std::transform(selector.rbegin(), selector.rend() - 1, std::back_inserter(selection.parts),
                   [](char digit) { return digit - '0'; });
    decoder.require(!selection.parts.empty() && std::ranges::all_of(selection.parts, [&](int part) {
      return part >= 0 && part * selection.bits < 64;
    }));
  }
  return selection;
}

struct Form {
  Operation operation;
  Type result;
  Type a;
  Type b;
  bool saturates;
  int secondary;  ///< add, min or max with c, or -1.
};

Compute on_one_part(const Form& form, const Selection& d, const Selection& a, const Selection& b) {
  return [=](const Values& v) {
    const auto part = [](Wide word, const Selection& from, const Type& type) {
      return extended(word >> (from.bits * from.parts[0]), from.bits, type.is_signed());
    };
    Wide result = form.operation(part(v[0], a, form.a), part(v[1], b, form.b));
    result = form.saturates ? saturated(result, d.bits, form.result.is_signed()) : result;
    const Wide c = extended(v[2], 32, form.result.is_signed());
    if (form.secondary >= 0) {
      return form.secondary == 0 ? result + c : (form.secondary == 1 ? std::min(result, c) : std::max(result, c));
    }
    const int shift = d.bits * d.parts[0];
    return (c & ~(Wide{ptx::low_bits(d.bits)} << shift)) | (extended(result, d.bits, false) << shift);
  };
}

Compute on_each_part(const Form& form, const Selection& d, const Selection& a, const Selection& b) {
  return [=](const Values& v) {
    const Wide both = (v[1] << 32) | v[0];
    Wide merged = v[2];
    for (const int part : d.parts) {
      Wide result = form.operation(extended(both >> (d.bits * a.parts[part]), d.bits, form.a.is_signed()),
                                   extended(both >> (d.bits * b.parts[part]), d.bits, form.b.is_signed()));
      result = form.saturates ? saturated(result, d.bits, form.result.is_signed()) : result;
      const int shift = d.bits * part;
      merged = form.secondary == 0
                   ? merged + result
                   : (merged & ~(Wide{ptx::low_bits(d.bits)} << shift)) | (extended(result, d.bits, false) << shift);
    }
    return merged;
  };
}

void video(Decoder& decoder) {
  const int count = decoder.name().ends_with('2') ? 2 : (decoder.name().ends_with('4') ? 4 : 1);
  const std::string_view name = decoder.name().substr(0, decoder.name().size() - (count > 1 ? 1 : 0));
  const Form form{.operation = take_operation(decoder, name),
                  .result = name == "vset" ? ptx::b32 : decoder.take_type(),
                  .a = decoder.take_type(),
                  .b = decoder.take_type(),
                  .saturates = decoder.take("sat"),
                  .secondary = count > 1 ? decoder.take_one_of({"add"}) : decoder.take_one_of({"add", "min", "max"})};
  const auto from = [count](int first) {
    std::vector<int> parts(count);
    std::ranges::generate(parts, [&] { return first++; });
    return parts;
  };
  const Selection d = select(decoder, 0, 32 / count, from(0));
  const Selection a = select(decoder, 1, 32 / count, from(0));
  const Selection b = select(decoder, 2, 32 / count, from(count > 1 ? count : 0));
  decoder.require(std::ssize(a.parts) == count && std::ssize(b.parts) == count &&
                  std::ranges::max(d.parts) * d.bits < 32 &&
                  (count == 1 || (d.bits == 32 / count && a.bits == d.bits && b.bits == d.bits)));
  std::vector<Source> sources{{decoder.source(a.operand, ptx::b32)}, {decoder.source(b.operand, ptx::b32)}};
  if (decoder.operand_count() > 3) {
    sources.push_back({decoder.source(3, ptx::b32)});
  }
  per_lane(decoder, {{decoder.result(d.operand, ptx::b32), (count == 1 ? on_one_part : on_each_part)(form, d, a, b)}},
           sources);
}

}  // namespace

void add_video_instructions(InstructionSet& set) {
  for (const char* name : {"vadd",  "vsub",   "vabsdiff",  "vmin",      "vmax",  "vshl",  "vshr",  "vset",
                           "vadd2", "vsub2",  "vavrg2",    "vabsdiff2", "vmin2", "vmax2", "vset2", "vadd4",
                           "vsub4", "vavrg4", "vabsdiff4", "vmin4",     "vmax4", "vset4"}) {
    set[name] = video;
  }
}

}  // namespace tiletune::emulator
