#pragma once

#include <span>
#include <utility>

#include "tuner/emulator/ptx/constants.hpp"
#include "tuner/emulator/ptx/scopes.hpp"

namespace tiletune::ptx {

/// A recursive descent. declarations.cpp has modules, functions and variables, and statements.cpp the rest.
class Parser {
 public:
  explicit Parser(Module& module) : module_(module), lexer_(*module.text) {}

  void read_module();

 private:
  /// All that comes before the name in a declaration.
  struct Qualifiers {
    Type type;
    int elements = 1;
    int alignment = 0;
    bool is_opaque = false;
  };

  [[noreturn]] void lack_directive() const;

  bool read_module_directive();
  void read_target();
  void read_function(bool is_kernel);
  std::vector<Operand> read_parameters();
  void read_launch_bounds();
  Triple read_triple();
  Qualifiers read_qualifiers();
  Operand read_registers(const Qualifiers& qualifiers);
  Operand read_variable(Space space, const Qualifiers& qualifiers, bool is_extern);
  void read_initial_values(Variable& variable, const Type& type, std::span<const int64_t> extents, int64_t offset);
  void read_initial_value(Variable& variable, const Type& type, int64_t offset);
  /// Returns false, having read nothing, if no declaration is next.
  bool read_declaration(bool is_extern);

  void read_block();
  void read_statement();
  void read_location();
  void read_label(std::string_view name);
  void add_instruction(Instruction instruction);
  Operand read_operand(int depth);
  Operand read_named();
  Operand read_group(Operand::Kind kind, std::string_view closing, int depth);

  Module& module_;
  Lexer lexer_;
  Scopes scopes_;
  Function function_;
  bool is_labelled_ = false;
  int location_ = -1;
  std::map<std::array<int64_t, 3>, int> latest_location_at_;
  int64_t initial_bytes_ = 0;
};

}  // namespace tiletune::ptx
