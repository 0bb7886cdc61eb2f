#include "tuner/emulator/ptx/scopes.hpp"

#include <charconv>

namespace tiletune::ptx {
namespace {

Operand add_registers(const Scopes::Registers& registers, Function& function) {
  Operand vector{.kind = Operand::Kind::vector};
  for (int element = 0; element < registers.elements; ++element) {
    vector.items.push_back({.kind = Operand::Kind::reg, .index = static_cast<int>(function.register_bits.size())});
    function.register_bits.push_back(registers.bits);
  }
  return registers.elements > 1 ? vector : vector.items.front();
}

void resolve(Operand& operand, const std::unordered_map<std::string_view, Operand>& labels) {
  if (const auto found = labels.find(operand.name); operand.kind == Operand::Kind::name && found != labels.end()) {
    operand = found->second;
  }
  for (Operand& item : operand.items) {
    if (const auto found = labels.find(item.name);
        item.kind == Operand::Kind::name && found != labels.end() && found->second.kind == Operand::Kind::label) {
      item = found->second;
    }
  }
}

}  // namespace

void Scopes::close(Function& function) {
  const Scope& scope = scopes_.back();
  for (size_t i = scope.first_instruction; !scope.labels.empty() && i < function.body.size(); ++i) {
    if (Instruction& branch = function.body[i]; branch.opcode.starts_with("br") && !branch.operands.empty()) {
      resolve(branch.operands.back(), scope.labels);
    }
  }
  scopes_.pop_back();
}

void Scopes::declare(std::string_view name, const Registers& registers, Function& function) {
  if (registers.count > 0) {
    scopes_.back().ranges[name] = registers;
  } else {
    declare(name, add_registers(registers, function));
  }
}

bool Scopes::declare_label(std::string_view name, Operand meaning) {
  return scopes_.back().labels.emplace(name, std::move(meaning)).second;
}

const Operand* Scopes::find(std::string_view name, Function& function) {
  const size_t digits = name.find_last_not_of("0123456789") + 1;
  for (size_t level = scopes_.size(); level-- > 0;) {
    Scope& scope = scopes_[level];
    if (const auto found = scope.names.find(name); found != scope.names.end()) {
      return &found->second;
    }
    const auto range = scope.ranges.find(name.substr(0, digits));
    int64_t number = 0;
    if (range != scope.ranges.end() && std::from_chars(name.begin() + digits, name.end(), number).ec == std::errc() &&
        number < range->second.count) {
      return &(scope.names[name] = add_registers(range->second, function));
    }
  }
  return nullptr;
}

}  // namespace tiletune::ptx
