#pragma once

#include <unordered_map>

#include "tuner/emulator/ptx/syntax.hpp"

namespace tiletune::ptx {

/// What names mean at some point of a module. The outermost scope is the module's own.
class Scopes {
 public:
  /// A `.reg` declaration.
  struct Registers {
    int bits = 0;
    int elements = 1;   ///< Of a vector. A .b128 counts as two of 64 bits.
    int64_t count = 0;  ///< N of `name<N>`.
  };

  [[nodiscard]] int depth() const { return static_cast<int>(scopes_.size()); }
  void open(const Function& function) { scopes_.push_back({.first_instruction = function.body.size()}); }
  /// Resolves the scope's labels, which may be used before they are declared.
  void close(Function& function);

  void declare(std::string_view name, Operand meaning) { scopes_.back().names[name] = std::move(meaning); }
  void declare(std::string_view name, const Registers& registers, Function& function);
  /// A label, or a list of them. Returns false if the scope already has one of this name.
  bool declare_label(std::string_view name, Operand meaning);

  /// A register of a range is added to the function when it is first used.
  const Operand* find(std::string_view name, Function& function);

 private:
  struct Scope {
    size_t first_instruction = 0;
    std::unordered_map<std::string_view, Operand> names;
    std::unordered_map<std::string_view, Registers> ranges;
    std::unordered_map<std::string_view, Operand> labels;
  };

  std::vector<Scope> scopes_{1};
};

}  // namespace tiletune::ptx
