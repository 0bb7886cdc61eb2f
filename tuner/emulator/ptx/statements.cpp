#include "catalogue/errors.hpp"
#include "tuner/emulator/ptx/parser.hpp"

namespace tiletune::ptx {
namespace {

using Token = Lexer::Kind;
using Kind = Operand::Kind;

/// The element of a vector that .x to .w, or .r to .a, names.
size_t element_named(std::string_view selector) {
  const size_t letter = std::string_view("xyzwrgba").find(selector);
  return selector.size() == 1 && letter != std::string_view::npos ? letter % 4 : SIZE_MAX;
}

}  // namespace

void Parser::read_block() {
  if (scopes_.depth() > deepest_nesting) {
    throw malformed(lexer_.line(), "blocks are nested more than {} deep", deepest_nesting);
  }
  lexer_.expect("{");
  scopes_.open(function_);
  while (!lexer_.accept("}")) {
    read_statement();
  }
  scopes_.close(function_);
}

void Parser::read_statement() {
  if (lexer_.peek() == "{") {
    read_block();
  } else if (lexer_.accept(".loc")) {
    read_location();
  } else if (lexer_.accept(".pragma")) {
    lexer_.skip_past(';');
  } else if (lexer_.kind() == Token::directive) {
    if (!read_declaration(lexer_.accept(".extern"))) {
      lack_directive();
    }
  } else if (!lexer_.accept(";")) {
    Instruction instruction{.line = lexer_.line()};
    if (lexer_.accept("@")) {
      const Operand guard = read_operand(0);
      if (guard.kind != Kind::reg || function_.register_bits[guard.index] != 1) {
        throw malformed(instruction.line, "a guard must be a predicate register");
      }
      instruction.guard = guard.index;
      instruction.guard_negated = guard.negated;
    }
    instruction.opcode = lexer_.expect(Token::word, "an instruction");
    if (lexer_.accept(":")) {
      read_label(instruction.opcode);
      return;
    }
    // Blanks may stand between the modifiers.
    while (lexer_.kind() == Token::directive) {
      instruction.opcode = {instruction.opcode.begin(), lexer_.next().end()};
    }
    if (lexer_.peek() != ";") {
      do {
        instruction.operands.push_back(read_operand(0));
      } while (lexer_.accept(","));
    }
    lexer_.expect(";");
    add_instruction(std::move(instruction));
  }
}

void Parser::add_instruction(Instruction instruction) {
  instruction.is_labelled = std::exchange(is_labelled_, false);
  instruction.location = location_;
  if (location_ < 0) {
    instruction.location = static_cast<int>(module_.locations.size());
    module_.locations.push_back({.line = instruction.line});
  }
  function_.body.push_back(std::move(instruction));
}

void Parser::read_location() {
  const auto read_position = [&] {
    return std::array{read_integer(lexer_, 0, INT32_MAX), read_integer(lexer_, 0, INT32_MAX), read_integer(lexer_)};
  };
  const std::array position = read_position();
  Location location{.file = static_cast<int>(position[0]), .line = static_cast<int>(position[1])};
  if (lexer_.accept(",")) {
    lexer_.skip_past(',');  // The function's name.
    lexer_.expect("inlined_at");
    // The caller's own .loc came earlier, and says where it was inlined in turn.
    const std::array caller = read_position();
    const auto [place, is_new] = latest_location_at_.try_emplace(caller, module_.locations.size());
    if (is_new) {
      module_.locations.push_back({.file = static_cast<int>(caller[0]), .line = static_cast<int>(caller[1])});
    }
    location.inlined_at = place->second;
  }
  location_ = static_cast<int>(module_.locations.size());
  latest_location_at_[position] = location_;
  module_.locations.push_back(location);
}

void Parser::read_label(std::string_view name) {
  Operand meaning{.kind = Kind::label, .index = static_cast<int>(function_.body.size())};
  if (lexer_.accept(".branchtargets")) {
    meaning = read_group(Kind::list, ";", 0);
  } else if (lexer_.accept(".callprototype") || lexer_.accept(".calltargets")) {
    lexer_.skip_past(';');  // A call is held against the parameters of the function that it reaches.
    return;
  } else {
    is_labelled_ = true;
  }
  if (!scopes_.declare_label(name, std::move(meaning))) {
    throw malformed(lexer_.line(), "the label {} is declared twice", excerpt(name));
  }
}

Operand Parser::read_group(Kind kind, std::string_view closing, int depth) {
  Operand group{.kind = kind};
  if (kind != Kind::list || lexer_.peek() != closing) {
    do {
      group.items.push_back(read_operand(depth + 1));
    } while (lexer_.accept(","));
  }
  lexer_.expect(closing);
  return group;
}

Operand Parser::read_named() {
  const std::string_view word = lexer_.expect(Token::word, "a name");
  if (word == "_") {
    return {.kind = Kind::sink};
  }
  const size_t dot = word.find('.');
  const Operand* known = scopes_.find(word.substr(0, dot), function_);
  if (known == nullptr) {
    return {.kind = Kind::name, .name = word};
  }
  Operand operand = *known;
  if (dot != std::string_view::npos) {
    const size_t element = element_named(word.substr(dot + 1));
    if (operand.kind != Kind::reg && element >= operand.items.size()) {
      throw malformed(lexer_.line(), "there is no {}", excerpt(word));
    }
    operand = operand.kind == Kind::reg
                  ? Operand{.kind = Kind::reg, .index = operand.index, .name = word.substr(dot + 1)}
                  : known->items[element];
  }
  if (lexer_.peek() == "+" || lexer_.peek() == "-") {
    operand.value = read_integer(lexer_);
  } else if (operand.kind == Kind::variable && lexer_.accept("[")) {
    operand.value = read_integer(lexer_, INT32_MIN, INT32_MAX) * module_.variables[operand.index].element_bytes;
    lexer_.expect("]");
  }
  return operand;
}

Operand Parser::read_operand(int depth) {
  if (depth > deepest_nesting) {
    throw malformed(lexer_.line(), "an operand is nested more than {} deep", deepest_nesting);
  }
  if (lexer_.accept("[")) {
    return read_group(Kind::address, "]", depth);
  }
  // A parenthesis opens a call's list, unless a constant follows.
  Lexer ahead = lexer_;
  const bool is_list = ahead.accept("(") && (ahead.kind() == Token::word || ahead.peek() == ")");
  if (is_list && lexer_.accept("(")) {
    return read_group(Kind::list, ")", depth);
  }
  ahead = lexer_;
  const bool negated = (ahead.accept("!") || ahead.accept("-")) && ahead.kind() == Token::word;
  if (negated) {
    lexer_ = ahead;
  }
  if (lexer_.peek() != "{" && (lexer_.kind() != Token::word || lexer_.peek() == "WARP_SZ")) {
    return read_constant(lexer_);
  }
  Operand operand = lexer_.accept("{") ? read_group(Kind::vector, "}", depth) : read_named();
  operand.negated = negated;
  return lexer_.accept("|") ? Operand{.kind = Kind::pair, .items = {operand, read_named()}} : operand;
}

}  // namespace tiletune::ptx
