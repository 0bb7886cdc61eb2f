#pragma once

#include "tuner/emulator/kernel.hpp"
#include "tuner/result.hpp"

namespace tiletune::emulator {

using ptx::Type;

/// [base + offset]
struct Address {
  Slot base;
  int64_t offset = 0;
  Space space = Space::generic;
};

struct Traits {
  MarkRule marks = MarkRule::any;
  bool needs_whole_warp = false;
  bool is_copy = false;
};

/// What the files in instructions/ decode one instruction with. They take its modifiers and operands, and emit one
/// or more steps. Whatever they leave untaken makes the instruction unverified, so nothing is ever ignored.
class Decoder {
 public:
  Decoder(Kernel& kernel, const ptx::Function& source);
  Function decode() &&;

  [[nodiscard]] Kernel& kernel() const { return kernel_; }
  [[nodiscard]] const ptx::Function& source_function() const { return source_; }
  [[nodiscard]] size_t position() const { return position_; }
  /// The opcode without its modifiers.
  [[nodiscard]] std::string_view name() const { return name_; }
  Function& function() { return function_; }

  [[nodiscard]] bool has(std::string_view modifier) const;
  bool take(std::string_view modifier);
  /// The index of the first of these that is there, or -1.
  int take_one_of(std::initializer_list<std::string_view> modifiers);
  /// The same, where one must be.
  int choose(std::initializer_list<std::string_view> modifiers);
  /// The first modifier that starts with this and a digit, or nothing: "m16n8k8" for "m".
  std::string_view take_numbered(std::string_view prefix);
  std::optional<Type> take_type_if_any();
  Type take_type();
  /// Generic if none is there.
  Space take_space();

  [[nodiscard]] size_t operand_count() const { return instruction_->operands.size(); }
  const ptx::Operand& operand(size_t index);
  /// For an instruction that changes nothing, whatever they are.
  void take_all_operands() { operands_taken_.assign(operand_count(), true); }
  int64_t constant(size_t index);
  /// With `may_be_wider`, a register may have more bits than the type, as for ld, st and cvt.
  Slot source(const ptx::Operand& operand, const Type& type, Role role = Role::data, bool may_be_wider = false);
  Slot source(size_t index, const Type& type, Role role = Role::data) { return source(operand(index), type, role); }
  Slot result(const ptx::Operand& operand, const Type& type, bool may_be_wider = false);
  Slot result(size_t index, const Type& type) { return result(operand(index), type); }
  /// The elements of a vector, or the one operand that stands for it. They must be `count`.
  std::span<const ptx::Operand> elements(size_t index, size_t count);
  std::vector<Slot> sources(size_t index, size_t count, const Type& type, Role role = Role::data);
  std::vector<Slot> results(size_t index, size_t count, const Type& type);
  /// d|p. The second is a sink if it is left out.
  std::pair<Slot, Slot> result_pair(size_t index, const Type& first);
  Address address(size_t index, Space space) { return address(operand(index), space); }
  Address address(const ptx::Operand& operand, Space space);
  std::vector<Parameter> parameters(std::span<const ptx::Operand> operands, bool are_written);
  /// Where a label will be in the function's code. It is known once all is decoded.
  std::shared_ptr<const uint32_t> target(const ptx::Operand& label);

  /// Adds a step, whose operands are those that were asked for since the last.
  void emit(std::function<void(Warp&)> run, const Traits& traits = {});

  /// The emulator does not implement this form.
  [[noreturn]] void lack(std::string_view what = "") const;
  void require(bool holds) const {
    if (!holds) {
      lack();
    }
  }
  [[noreturn]] void reject(std::string_view why) const;

 private:
  void decode_instruction();
  void split_opcode();
  Slot register_slot(const ptx::Operand& operand, const Type& type, bool may_be_wider) const;
  Slot constant_slot(uint64_t value, bool is_wide);
  Slot scratch(bool is_wide);
  /// A slot that a step of its own fills with `value(warp, lane)`.
  Slot computed(bool is_wide, std::function<uint64_t(const Warp&, int)> value, const Slot* from = nullptr);
  Slot address_slot(const ptx::Operand& name, bool is_wide, bool is_generic);
  const Region& local_variable(int index);
  void add_step(std::function<void(Warp&)> run, const Traits& traits, std::span<const Slot> sources,
                std::span<const Slot> results);

  Kernel& kernel_;
  const ptx::Function& source_;
  Function function_;
  std::vector<uint32_t> register_offsets_;
  std::map<std::pair<uint64_t, bool>, uint32_t> constant_offsets_;
  std::array<std::vector<uint32_t>, 2> scratch_offsets_;
  std::map<int, const Region*> locals_;
  std::shared_ptr<std::vector<uint32_t>> starts_;  ///< Of each instruction's steps.

  // Of the instruction at hand.
  size_t position_ = 0;
  const ptx::Instruction* instruction_ = nullptr;
  std::string_view name_;
  std::vector<std::string_view> modifiers_;
  std::vector<bool> operands_taken_;
  std::array<size_t, 2> scratch_used_{};
  std::vector<Slot> sources_;
  std::vector<Slot> results_;
};

inline Function decode(Kernel& kernel, const ptx::Function& source) { return Decoder(kernel, source).decode(); }

}  // namespace tiletune::emulator
