#include "tuner/emulator/decoder.hpp"

#include <algorithm>

#include "catalogue/errors.hpp"
#include "catalogue/text.hpp"
#include "tuner/emulator/instructions/instructions.hpp"
#include "tuner/emulator/ptx/lexer.hpp"
#include "tuner/emulator/register_allocation.hpp"
#include "tuner/emulator/warp.hpp"

// The decoder's loop and its modifiers. operands.cpp has the rest.
namespace tiletune::emulator {
namespace {

struct Unimplemented : std::runtime_error {
  using runtime_error::runtime_error;
};

const InstructionSet& instruction_set() {
  static const InstructionSet all = [] {
    InstructionSet set;
    for (const auto add : instruction_families) {
      add(set);
    }
    return set;
  }();
  return all;
}

}  // namespace

Decoder::Decoder(Kernel& kernel, const ptx::Function& source)
    : kernel_(kernel),
      source_(source),
      register_offsets_(allocate_registers(source, function_)),
      starts_(std::make_shared<std::vector<uint32_t>>(source.body.size())) {}

Function Decoder::decode() && {
  const ptx::Instruction prologue{
      .opcode = "call", .location = source_.body.front().location, .line = source_.body.front().line};
  instruction_ = &prologue;
  if (!source_.is_kernel) {
    decode_prologue(*this);
  }
  for (; position_ < source_.body.size(); ++position_) {
    const size_t start = (*starts_)[position_] = function_.code.size();
    try {
      decode_instruction();
    } catch (const Unimplemented& missing) {
      // It matters only if a thread gets there.
      function_.code.resize(start);
      add_step(
          [what = std::string(missing.what())](Warp& warp) {
            warp.fail(Status::unverified, "not emulated", first_lane(warp.active()), "reaches " + what);
          },
          {}, {}, {});
    }
  }
  return std::move(function_);
}

void Decoder::decode_instruction() {
  instruction_ = &source_.body[position_];
  split_opcode();
  operands_taken_.assign(operand_count(), false);
  scratch_used_ = {};
  sources_.clear();
  results_.clear();

  const auto found = instruction_set().find(name_);
  require(found != instruction_set().end());
  found->second(*this);
  require(modifiers_.empty());
  if (std::ranges::count(operands_taken_, false) > 0) {
    lack(fmt::format("{} with {} operands", instruction_->opcode, operand_count()));
  }
}

void Decoder::split_opcode() {
  modifiers_ = split(instruction_->opcode, '.');
  std::ranges::transform(modifiers_, modifiers_.begin(), [](std::string_view word) { return trimmed(word); });
  name_ = modifiers_.front();
  modifiers_.erase(modifiers_.begin());
}

bool Decoder::has(std::string_view modifier) const { return std::ranges::count(modifiers_, modifier) > 0; }

bool Decoder::take(std::string_view modifier) {
  const auto found = std::ranges::find(modifiers_, modifier);
  const bool is_there = found != modifiers_.end();
  if (is_there) {
    modifiers_.erase(found);
  }
  return is_there;
}

int Decoder::take_one_of(std::initializer_list<std::string_view> modifiers) {
  const auto present = std::ranges::find_first_of(modifiers_, modifiers);
  if (present == modifiers_.end()) {
    return -1;
  }
  const auto index = static_cast<int>(std::ranges::find(modifiers, *present) - modifiers.begin());
  modifiers_.erase(present);
  return index;
}

int Decoder::choose(std::initializer_list<std::string_view> modifiers) {
  const int index = take_one_of(modifiers);
  require(index >= 0);
  return index;
}

std::string_view Decoder::take_numbered(std::string_view prefix) {
  for (const std::string_view modifier : modifiers_) {
    if (modifier.starts_with(prefix) && modifier.find_first_of("0123456789") == prefix.size()) {
      take(modifier);
      return modifier;
    }
  }
  return {};
}

std::optional<Type> Decoder::take_type_if_any() {
  for (const std::string_view modifier : modifiers_) {
    if (const std::optional<Type> type = ptx::type_named(modifier)) {
      take(modifier);
      return type;
    }
  }
  return std::nullopt;
}

Type Decoder::take_type() {
  const std::optional<Type> type = take_type_if_any();
  if (!type) {
    lack();
  }
  return *type;
}

Space Decoder::take_space() {
  using enum Space;
  constexpr std::array spaces{generic, global,   shared,    shared,    cluster_shared,
                              local,   constant, parameter, parameter, parameter};
  return spaces.at(1 + take_one_of({"global", "shared", "shared::cta", "shared::cluster", "local", "const", "param",
                                    "param::entry", "param::func"}));
}

std::shared_ptr<const uint32_t> Decoder::target(const ptx::Operand& label) {
  if (label.kind != ptx::Operand::Kind::label) {
    reject(fmt::format("there is no label {}", excerpt(label.name)));
  }
  return {starts_, &(*starts_)[label.index]};
}

void Decoder::emit(std::function<void(Warp&)> run, const Traits& traits) {
  add_step(std::move(run), traits, sources_, results_);
  sources_.clear();
  results_.clear();
}

void Decoder::add_step(std::function<void(Warp&)> run, const Traits& traits, std::span<const Slot> sources,
                       std::span<const Slot> results) {
  std::vector<Slot>& slots = function_.slots;
  const auto first = static_cast<uint32_t>(slots.size());
  slots.insert(slots.end(), sources.begin(), sources.end());
  slots.insert(slots.end(), results.begin(), results.end());
  function_.code.push_back(
      {.run = std::move(run),
       .guard = instruction_->guard >= 0 ? register_offsets_[instruction_->guard] : Instruction::unguarded,
       .guard_negated = instruction_->guard_negated,
       .needs_whole_warp = traits.needs_whole_warp,
       .is_copy = traits.is_copy,
       .marks = traits.marks,
       .site = static_cast<Site>(instruction_->location),
       .opcode = instruction_->opcode,
       .first_source = first,
       .first_result = first + static_cast<uint32_t>(sources.size()),
       .end_of_results = static_cast<uint32_t>(slots.size())});
}

void Decoder::lack(std::string_view what) const {
  throw Unimplemented(std::string(what.empty() ? instruction_->opcode : what));
}

void Decoder::reject(std::string_view why) const {
  throw ptx::malformed(instruction_->line, "in {}, {}", excerpt(instruction_->opcode), why);
}

}  // namespace tiletune::emulator
