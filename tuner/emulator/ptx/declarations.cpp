#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "catalogue/errors.hpp"
#include "tuner/emulator/ptx/parser.hpp"

namespace tiletune::ptx {
namespace {

using Token = Lexer::Kind;

constexpr int64_t largest_variable = int64_t{1} << 34;
constexpr int64_t largest_alignment = 1 << 16;

std::optional<Space> space_named(std::string_view directive) {
  static const std::map<std::string_view, Space> spaces{{".global", Space::global},
                                                        {".shared", Space::shared},
                                                        {".local", Space::local},
                                                        {".const", Space::constant},
                                                        {".param", Space::parameter}};
  const auto found = spaces.find(directive);
  return found != spaces.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace

Module parse(std::string text) {
  if (text.size() > largest_module) {
    throw Fault(Status::compile_error,
                fmt::format("the PTX is {} MiB long, where the limit is {}", text.size() >> 20, largest_module >> 20));
  }
  Module module{.text = std::make_unique<const std::string>(std::move(text))};
  Parser(module).read_module();
  return module;
}

void Parser::lack_directive() const {
  if (lexer_.kind() != Token::directive) {
    lexer_.expected("a directive");
  }
  throw Fault(Status::unverified,
              fmt::format("the emulator lacks the directive {}, at line {} of the PTX", lexer_.peek(), lexer_.line()));
}

void Parser::read_module() {
  lexer_.expect(".version");
  lexer_.expect(Token::number, "a version");
  lexer_.expect(".target");
  read_target();
  while (lexer_.kind() != Token::end) {
    const bool is_extern = lexer_.accept(".extern");
    // Linkage means nothing within one module.
    while (lexer_.accept(".visible") || lexer_.accept(".weak") || lexer_.accept(".common")) {
    }
    if (lexer_.peek() == ".entry" || lexer_.peek() == ".func") {
      read_function(lexer_.next() == ".entry");
    } else if (lexer_.peek() == ".reg" || !(read_declaration(is_extern) || read_module_directive())) {
      lack_directive();
    }
  }
}

void Parser::read_target() {
  do {
    const std::string_view name = lexer_.expect(Token::word, "a target");
    if (name.starts_with("sm_")) {
      std::from_chars(name.begin() + 3, name.end(), module_.target);
      module_.is_specific = name.ends_with('a');
    } else if (name != "debug" && !name.starts_with("texmode_")) {
      throw Fault(Status::unverified, fmt::format("the emulator lacks the target {}", excerpt(name)));
    }
  } while (lexer_.accept(","));
}

bool Parser::read_module_directive() {
  if (lexer_.accept(".address_size")) {
    if (read_integer(lexer_) != 64) {
      throw Fault(Status::unverified, "the emulator lacks any .address_size but 64");
    }
  } else if (lexer_.accept(".file")) {
    const auto number = static_cast<int>(read_integer(lexer_, 0, INT32_MAX));
    const std::string_view quoted = lexer_.expect(Token::text, "a file's name");
    module_.files[number] = quoted.substr(1, quoted.size() - 2);
    while (lexer_.accept(",")) {
      read_integer(lexer_);
    }
  } else if (lexer_.accept(".section")) {
    lexer_.skip_past('}');  // DWARF, for debuggers.
  } else if (lexer_.accept(".pragma")) {
    lexer_.skip_past(';');  // Advice to ptxas, which changes no result.
  } else if (lexer_.accept(".alias")) {
    const std::string_view alias = lexer_.expect(Token::word, "a name");
    lexer_.expect(",");
    const auto function = module_.function_named.find(lexer_.peek());
    if (function == module_.function_named.end()) {
      lexer_.expected("a function");
    }
    module_.function_named[alias] = function->second;
    lexer_.skip_past(';');
  } else {
    return false;
  }
  return true;
}

void Parser::read_function(bool is_kernel) {
  function_ = {.is_kernel = is_kernel};
  location_ = -1;
  scopes_.open(function_);
  if (!is_kernel) {
    function_.results = read_parameters();
  }
  function_.name = lexer_.expect(Token::word, "a function's name");
  function_.parameters = read_parameters();
  read_launch_bounds();
  function_.is_defined = !lexer_.accept(";");
  if (function_.is_defined) {
    read_block();
    add_instruction({.opcode = "ret"});
  }
  scopes_.close(function_);
  const auto [place, is_new] = module_.function_named.try_emplace(function_.name, module_.functions.size());
  if (is_new) {
    module_.functions.emplace_back();
  }
  if (is_new || function_.is_defined) {
    module_.functions[place->second] = std::exchange(function_, {});
  }
}

std::vector<Operand> Parser::read_parameters() {
  std::vector<Operand> parameters;
  if (!lexer_.accept("(") || lexer_.accept(")")) {
    return parameters;
  }
  do {
    if (!function_.is_kernel && lexer_.accept(".reg")) {
      parameters.push_back(read_registers(read_qualifiers()));
    } else {
      lexer_.expect(".param");
      parameters.push_back(read_variable(Space::parameter, read_qualifiers(), false));
    }
  } while (lexer_.accept(","));
  lexer_.expect(")");
  return parameters;
}

Triple Parser::read_triple() {
  Triple extents{1, 1, 1};
  size_t axis = 0;
  do {
    extents.at(axis++) = read_integer(lexer_, 1, 1 << 20);
  } while (axis < extents.size() && lexer_.accept(","));
  return extents;
}

void Parser::read_launch_bounds() {
  LaunchBounds& bounds = function_.bounds;
  while (lexer_.kind() == Token::directive) {
    if (lexer_.accept(".maxntid")) {
      bounds.most_threads = read_triple();
    } else if (lexer_.accept(".reqntid")) {
      bounds.required_threads = read_triple();
    } else if (lexer_.accept(".reqnctapercluster")) {
      bounds.required_cluster = read_triple();
    } else if (lexer_.accept(".maxclusterrank")) {
      bounds.largest_cluster = read_integer(lexer_);
    } else if (lexer_.accept(".explicitcluster")) {
      bounds.needs_cluster = true;
    } else if (lexer_.accept(".maxnreg") || lexer_.accept(".minnctapersm")) {
      read_integer(lexer_);  // These act through the registers that ptxas gives the kernel.
    } else if (lexer_.accept(".pragma")) {
      lexer_.skip_past(';');
    } else if (!lexer_.accept(".noreturn")) {
      lack_directive();
    }
  }
}

Parser::Qualifiers Parser::read_qualifiers() {
  Qualifiers qualifiers;
  bool describes_pointee = false;
  while (lexer_.kind() == Token::directive) {
    if (const std::optional<Type> type = type_named(lexer_.peek().substr(1))) {
      qualifiers.type = *type;
      lexer_.next();
    } else if (lexer_.accept(".align")) {
      const auto alignment = static_cast<int>(read_integer(lexer_, 1, largest_alignment));
      qualifiers.alignment = describes_pointee ? qualifiers.alignment : std::bit_ceil<uint32_t>(alignment);
    } else if (lexer_.peek() == ".v2" || lexer_.peek() == ".v4") {
      qualifiers.elements = lexer_.next().back() - '0';
    } else if (lexer_.accept(".ptr") || (describes_pointee && space_named(lexer_.peek()) && !lexer_.next().empty())) {
      describes_pointee = true;
    } else if (lexer_.accept(".texref") || lexer_.accept(".samplerref") || lexer_.accept(".surfref")) {
      qualifiers = {.type = b64, .is_opaque = true};
    } else if (lexer_.accept(".attribute")) {
      lexer_.expect("(");
      lexer_.expect(".managed");  // All the emulator's memory is the host's.
      lexer_.expect(")");
    } else {
      lack_directive();
    }
  }
  if (qualifiers.type.bits < 8) {
    lexer_.expected("a type");
  }
  return qualifiers;
}

Operand Parser::read_registers(const Qualifiers& qualifiers) {
  const std::string_view name = lexer_.expect(Token::word, "a register's name");
  const bool is_double = qualifiers.type.bits == 128;
  Scopes::Registers registers{.bits = is_double ? 64 : (qualifiers.type == pred ? 1 : qualifiers.type.bits),
                              .elements = is_double ? 2 : qualifiers.elements};
  if (lexer_.accept("<")) {
    registers.count = read_integer(lexer_, 0, INT32_MAX);
    lexer_.expect(">");
  }
  scopes_.declare(name, registers, function_);
  const Operand* declared = scopes_.find(name, function_);
  return declared != nullptr ? *declared : Operand{.kind = Operand::Kind::sink};
}

Operand Parser::read_variable(Space space, const Qualifiers& qualifiers, bool is_extern) {
  const int element_bytes = qualifiers.type.bytes() * qualifiers.elements;
  Variable variable{.name = lexer_.expect(Token::word, "a variable's name"),
                    .space = space,
                    .bytes = element_bytes,
                    .element_bytes = element_bytes,
                    .alignment = std::max(qualifiers.alignment, element_bytes),
                    .is_extern = is_extern,
                    .is_opaque = qualifiers.is_opaque};
  std::vector<int64_t> extents;
  while (extents.size() < deepest_nesting && lexer_.accept("[")) {
    extents.push_back(lexer_.peek() == "]" ? 0 : read_integer(lexer_, 0, largest_variable));
    lexer_.expect("]");
    if (std::max<int64_t>(extents.back(), 1) > largest_variable / variable.bytes) {
      throw malformed(lexer_.line(), "{} is over {} GiB", excerpt(variable.name), largest_variable >> 30);
    }
    variable.bytes *= std::max<int64_t>(extents.back(), 1);
  }
  if (qualifiers.elements > 1) {
    extents.push_back(qualifiers.elements);
  }
  if (lexer_.accept("=")) {
    read_initial_values(variable, qualifiers.type, extents, 0);
  }
  if (!extents.empty() && extents.front() == 0) {
    variable.bytes = std::ssize(variable.initial);
  } else if (std::ssize(variable.initial) > variable.bytes) {
    throw malformed(lexer_.line(), "{} has too many initial values", excerpt(variable.name));
  }
  Operand operand{.kind = Operand::Kind::variable, .index = static_cast<int>(module_.variables.size())};
  scopes_.declare(variable.name, operand);
  module_.variables.push_back(std::move(variable));
  return operand;
}

void Parser::read_initial_values(Variable& variable, const Type& type, std::span<const int64_t> extents,
                                 int64_t offset) {
  if (extents.empty()) {
    read_initial_value(variable, type, offset);
    return;
  }
  int64_t stride = type.bytes();
  for (const int64_t extent : extents.subspan(1)) {
    stride *= extent;
  }
  lexer_.expect("{");
  do {
    read_initial_values(variable, type, extents.subspan(1), offset);
    offset += stride;
  } while (lexer_.accept(","));
  lexer_.expect("}");
}

void Parser::read_initial_value(Variable& variable, const Type& type, int64_t offset) {
  const int64_t growth = std::max<int64_t>(offset + type.bytes() - std::ssize(variable.initial), 0);
  initial_bytes_ += growth;
  if (std::cmp_greater(initial_bytes_, largest_module)) {
    throw malformed(lexer_.line(), "the initial values come to over {} MiB", largest_module >> 20);
  }
  variable.initial.resize(variable.initial.size() + growth);
  Relocation relocation{.offset = offset, .bytes = std::min(type.bytes(), 8)};
  const bool starts_with_number = lexer_.kind() != Token::word;
  if (starts_with_number) {
    const uint64_t bits = bits_as(read_constant(lexer_), type);
    if (!lexer_.accept("(")) {
      std::memcpy(&variable.initial[offset], &bits, relocation.bytes);
      return;
    }
    // 0xFF00(name) is the second byte of an address.
    relocation.first_byte = std::countr_zero(bits) / 8 % 8;
    relocation.bytes = 1;
  }
  relocation.generic = lexer_.accept("generic");
  if (relocation.generic) {
    lexer_.expect("(");
    relocation.target = read_named();
    lexer_.expect(")");
    relocation.target.value = lexer_.peek() == "+" ? read_integer(lexer_) : 0;
  } else {
    relocation.target = read_named();
  }
  if (starts_with_number) {
    lexer_.expect(")");
  }
  variable.relocations.push_back(std::move(relocation));
}

bool Parser::read_declaration(bool is_extern) {
  const std::optional<Space> space = space_named(lexer_.peek());
  if (!space && lexer_.peek() != ".reg") {
    return false;
  }
  lexer_.next();
  const Qualifiers qualifiers = read_qualifiers();
  do {
    space ? read_variable(*space, qualifiers, is_extern) : read_registers(qualifiers);
  } while (lexer_.accept(","));
  lexer_.expect(";");
  return true;
}

}  // namespace tiletune::ptx
