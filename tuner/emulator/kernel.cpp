#include "tuner/emulator/kernel.hpp"

#include <fmt/core.h>

#include <cstring>
#include <set>

#include "kernels/arch/target.cuh"
#include "tuner/emulator/decoder.hpp"
#include "tuner/emulator/module.hpp"

namespace tiletune::emulator {
namespace {

constexpr int64_t most_static_shared_bytes = 48 << 10;
constexpr int64_t most_shared_bytes = 227 << 10;
constexpr int64_t most_parameter_bytes = 32764;
constexpr int64_t shared_alignment = 1024;

/// The variables that a function names, or anything that it names in turn.
std::set<int> variables_used_by(const ptx::Module& module, int entry) {
  std::set<int> variables;
  std::set<int> functions{entry};
  std::vector<const ptx::Operand*> pending;
  const auto add_body = [&](int function) {
    for (const ptx::Instruction& instruction : module.functions[function].body) {
      for (const ptx::Operand& operand : instruction.operands) {
        pending.push_back(&operand);
      }
    }
  };
  for (add_body(entry); !pending.empty();) {
    const ptx::Operand& operand = *pending.back();
    pending.pop_back();
    for (const ptx::Operand& item : operand.items) {
      pending.push_back(&item);
    }
    if (operand.kind == ptx::Operand::Kind::variable && variables.insert(operand.index).second) {
      for (const ptx::Relocation& relocation : module.variables[operand.index].relocations) {
        pending.push_back(&relocation.target);
      }
    } else if (operand.kind == ptx::Operand::Kind::name) {
      const auto found = module.function_named.find(operand.name);
      if (found != module.function_named.end() && functions.insert(found->second).second) {
        add_body(found->second);
      }
    }
  }
  return variables;
}

}  // namespace

Kernel::Kernel(Module& module, int entry, int registers) : module_(module), entry_(entry), registers_(registers) {
  lay_out_shared_memory();
  lay_out_parameters();
}

const ptx::Function& Kernel::declaration() const { return module_.syntax().functions[entry_]; }

const Function& Kernel::function(int index) {
  const auto found = functions_.find(index);
  return found != functions_.end()
             ? found->second
             : functions_.emplace(index, decode(*this, module_.syntax().functions[index])).first->second;
}

std::optional<uint64_t> Kernel::address_of(int variable) const {
  const auto found = addresses_.find(variable);
  return found != addresses_.end() ? std::optional(found->second) : std::nullopt;
}

void Kernel::lay_out_shared_memory() {
  const std::vector<ptx::Variable>& variables = module_.syntax().variables;
  std::vector<int> fixed;
  std::vector<int> dynamic;
  int64_t bytes = 0;
  for (const int index : variables_used_by(module_.syntax(), entry_)) {
    if (const ptx::Variable& variable = variables[index]; variable.space == Space::shared) {
      (variable.is_extern ? dynamic : fixed).push_back(index);
      bytes = variable.is_extern ? bytes : round_up(bytes, variable.alignment) + variable.bytes;
    }
  }
  if (bytes > most_static_shared_bytes) {
    throw Fault(Status::compile_error, fmt::format("has {} bytes of static shared memory, where CUDA allows {}", bytes,
                                                   most_static_shared_bytes));
  }
  static_shared_bytes_ = static_cast<uint32_t>(bytes);

  // What no launch can need of the window becomes gaps, so that an overrun does not land in the next variable.
  const int64_t spare = shared_window_bytes - (dynamic.empty() ? bytes : most_shared_bytes) - (2 * shared_alignment);
  const int64_t share = spare / (std::ssize(fixed) + 1);
  const int64_t alignment = std::min<int64_t>(std::bit_floor(static_cast<uint64_t>(share / 2) | 1), shared_alignment);
  int64_t address = shared_alignment;
  for (const int index : fixed) {
    const ptx::Variable& variable = variables[index];
    address = round_up(address + share - alignment, std::max<int64_t>(alignment, variable.alignment));
    addresses_[index] = static_cast<uint32_t>(address);
    shared_variables_.push_back({.name = "the shared array " + source_name(variable.name),
                                 .address = static_cast<uint32_t>(address),
                                 .bytes = static_cast<uint32_t>(variable.bytes)});
    address += variable.bytes;
  }
  dynamic_shared_address_ = static_cast<uint32_t>(round_up(address + (fixed.empty() ? 0 : share), shared_alignment));
  for (const int index : dynamic) {
    addresses_[index] = dynamic_shared_address_;
  }
}

void Kernel::lay_out_parameters() {
  int64_t end = 0;
  for (const ptx::Operand& parameter : declaration().parameters) {
    const ptx::Variable& variable = module_.syntax().variables[parameter.index];
    const int64_t offset = round_up(end, variable.alignment);
    end = offset + variable.bytes;
    if (end > most_parameter_bytes) {
      throw Fault(Status::compile_error, fmt::format("has over {} bytes of parameters", most_parameter_bytes));
    }
    addresses_[parameter.index] = first_parameter + offset;
    parameters_.emplace_back(offset, variable.bytes);
  }
  const Memory storage(new std::byte[end + 1](), std::default_delete<std::byte[]>());
  arguments_.add({.name = "the kernel's arguments",
                  .space = Space::parameter,
                  .address = first_parameter,
                  .size = static_cast<size_t>(end),
                  .bytes = storage.get(),
                  .writable = false,
                  .storage = storage});
}

void Kernel::set_arguments(const void* const* values) {
  for (const auto& [offset, bytes] : parameters_) {
    std::memcpy(arguments_.begin()->second.bytes + offset, *values++, bytes);
  }
}

}  // namespace tiletune::emulator
