#pragma once

#include <functional>

#include "tuner/emulator/memory.hpp"
#include "tuner/emulator/ptx/syntax.hpp"

// PTX as it is run: decoded once, with each operand a place in a frame.
namespace tiletune::emulator {

class Module;
class Warp;

/// What an operand means for the marks on values that come from unwritten memory.
enum class Role : uint8_t {
  data,
  control,  ///< It chooses among the data, as a shift's distance does.
  address,  ///< A mark on it is a finding.
};

/// A register or a constant, with a value for each lane: 32 bits wide, or 64 for a register of as many.
struct Slot {
  static constexpr uint32_t narrow_bytes = 4 * warp_size;

  uint32_t offset = 0;
  uint8_t bank = 0;  ///< Of a warp's: registers or constants, and then the same for operands that are not data.
  uint8_t bits = 0;  ///< Those of the value that count.
  bool is_wide = false;
  Role role = Role::data;

  [[nodiscard]] bool is_constant() const { return bank % 2 == 1; }
  [[nodiscard]] uint32_t number() const { return offset / narrow_bytes; }
};

/// How an instruction's results take marks from its data.
enum class MarkRule : uint8_t {
  any,          ///< Any mark spreads over the whole result.
  halves,       ///< The same within each 16 bits.
  pair,         ///< The first operand's spread over the high half, and the second's over the low.
  bitwise,      ///< Each bit keeps its own.
  conjunction,  ///< The same, but a known 0 decides,
  disjunction,  ///< or a known 1.
  moved,        ///< It only moves bits about, and moves the marks in the same way.
  own,          ///< It sees to them itself.
};

struct Instruction {
  static constexpr uint32_t unguarded = UINT32_MAX;

  std::function<void(Warp&)> run;
  uint32_t guard = unguarded;  ///< A predicate's offset.
  bool guard_negated = false;
  bool needs_whole_warp = false;
  bool is_copy = false;  ///< Of one register to another, which ptxas leaves out.
  MarkRule marks = MarkRule::any;
  Site site = 0;
  std::string_view opcode;
  /// Ranges of its function's `slots`.
  uint32_t first_source = 0;
  uint32_t first_result = 0;
  uint32_t end_of_results = 0;
};

/// A function's argument or result: a register, or a variable in the frame.
struct Parameter {
  Slot slot;
  const Region* variable = nullptr;

  [[nodiscard]] size_t bytes() const { return variable != nullptr ? variable->size : slot.bits / 8; }
};

struct Function {
  std::vector<Instruction> code;
  std::vector<Slot> slots;
  std::vector<uint64_t> constants;
  uint32_t register_bytes = 0;
  uint32_t lasting_bytes = 0;  ///< The registers that live across branches come first.
  Regions locals;              ///< Their addresses are offsets into a thread's part of the frame.
  uint32_t local_bytes = 0;
  bool has_wgmma = false;
};

/// A kernel's entry, with the memory that it and all that it calls are laid out in.
class Kernel {
 public:
  struct SharedVariable {
    std::string name;
    uint32_t address;
    uint32_t bytes;
  };

  /// `registers` is what ptxas gave each thread, or 0 if it was not asked. Throws a Fault.
  Kernel(Module& module, int entry, int registers);
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;

  [[nodiscard]] Module& module() const { return module_; }
  [[nodiscard]] const ptx::Function& declaration() const;
  [[nodiscard]] int registers() const { return registers_; }
  const Function& entry() { return function(entry_); }
  /// Decodes it on first use.
  const Function& function(int index);

  [[nodiscard]] const std::vector<SharedVariable>& shared_variables() const { return shared_variables_; }
  [[nodiscard]] uint32_t static_shared_bytes() const { return static_shared_bytes_; }
  [[nodiscard]] uint32_t dynamic_shared_address() const { return dynamic_shared_address_; }
  /// Of a shared variable or one of the kernel's parameters, in its own space.
  [[nodiscard]] std::optional<uint64_t> address_of(int variable) const;

  /// The offset and the size of each parameter.
  [[nodiscard]] const std::vector<std::pair<size_t, size_t>>& parameters() const { return parameters_; }
  Regions& arguments() { return arguments_; }
  /// Takes a pointer to each.
  void set_arguments(const void* const* values);

 private:
  void lay_out_shared_memory();
  void lay_out_parameters();

  Module& module_;
  int entry_;
  int registers_;
  std::map<int, Function> functions_;
  std::map<int, uint64_t> addresses_;
  std::vector<SharedVariable> shared_variables_;
  uint32_t static_shared_bytes_ = 0;
  uint32_t dynamic_shared_address_ = 0;
  std::vector<std::pair<size_t, size_t>> parameters_;
  Regions arguments_;
};

}  // namespace tiletune::emulator
