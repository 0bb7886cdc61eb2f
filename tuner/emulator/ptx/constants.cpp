#include "tuner/emulator/ptx/constants.hpp"

#include <bit>
#include <charconv>

#include "catalogue/errors.hpp"

namespace tiletune::ptx {
namespace {

using Kind = Operand::Kind;

Operand read_literal(Lexer& lexer) {
  if (lexer.accept("WARP_SZ")) {
    return {.value = 32};
  }
  const int line = lexer.line();
  const std::string_view text = lexer.expect(Lexer::Kind::number, "an operand");
  const auto convert = [&]<class Number>(std::string_view digits, Number number, auto form) {
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, form);
    if (error != std::errc() || end != digits.end()) {
      throw malformed(line, "{} is not a number of up to 64 bits", excerpt(text));
    }
    return std::bit_cast<int64_t>(number);
  };
  const int prefix = text.size() > 2 && text[0] == '0' ? text[1] | ('a' - 'A') : 0;
  if (prefix == 'f' || prefix == 'd') {
    return {.kind = prefix == 'f' ? Kind::float32 : Kind::float64, .value = convert(text.substr(2), uint64_t{}, 16)};
  }
  const std::string_view digits = text.substr(0, text.size() - (text.ends_with('U') ? 1 : 0));
  if (prefix == 'x' || prefix == 'b') {
    return {.value = convert(digits.substr(2), uint64_t{}, prefix == 'x' ? 16 : 2)};
  }
  if (text.find_first_of(".eE") != std::string_view::npos) {
    return {.kind = Kind::float64, .value = convert(text, 0.0, std::chars_format::general)};
  }
  return {.value = convert(digits, uint64_t{}, text[0] == '0' ? 8 : 10)};
}

/// 0 for what is no operator.
int precedence(std::string_view sign) {
  switch (sign.empty() ? '\0' : sign.front()) {
    case '|':
      return 1;
    case '^':
      return 2;
    case '&':
      return 3;
    case '<':
    case '>':
      return sign.size() == 2 ? 4 : 0;
    case '+':
    case '-':
      return 5;
    case '*':
    case '/':
      return 6;
    default:
      return 0;
  }
}

uint64_t apply(char sign, uint64_t left, uint64_t right) {
  switch (sign) {
    case '|':
      return left | right;
    case '^':
      return left ^ right;
    case '&':
      return left & right;
    case '<':
      return left << (right % 64);
    case '>':
      return static_cast<int64_t>(left) >> (right % 64);
    case '+':
      return left + right;
    case '-':
      return left - right;
    case '*':
      return left * right;
    default:
      return right == UINT64_MAX ? -left : static_cast<int64_t>(left) / static_cast<int64_t>(right);
  }
}

Operand read_expression(Lexer& lexer, int loosest, int depth);

Operand read_factor(Lexer& lexer, int depth) {
  if (depth > deepest_nesting) {
    throw malformed(lexer.line(), "an expression is nested more than {} deep", deepest_nesting);
  }
  if (lexer.kind() != Lexer::Kind::sign || lexer.peek().find_first_of("(+-~!") != 0) {
    return read_literal(lexer);
  }
  const char sign = lexer.next().front();
  Operand inner = sign == '(' ? read_expression(lexer, 1, depth + 1) : read_factor(lexer, depth + 1);
  if (sign == '(') {
    lexer.expect(")");
  } else if (sign == '-' && inner.kind != Kind::integer) {
    inner.value ^= static_cast<int64_t>((inner.kind == Kind::float32 ? format::f32 : format::f64).sign());
  } else if (sign == '-') {
    inner.value = static_cast<int64_t>(-static_cast<uint64_t>(inner.value));
  } else if (sign != '+') {
    inner.value = sign == '~' ? ~inner.value : static_cast<int64_t>(inner.value == 0);
  }
  return inner;
}

Operand read_expression(Lexer& lexer, int loosest, int depth) {
  Operand left = read_factor(lexer, depth);
  for (int level = precedence(lexer.peek()); level >= loosest; level = precedence(lexer.peek())) {
    const char sign = lexer.next().front();
    const Operand right = read_expression(lexer, level + 1, depth + 1);
    if (left.kind != Kind::integer || right.kind != Kind::integer) {
      throw Fault(Status::unverified, "the emulator lacks PTX's arithmetic on floating-point constants");
    }
    if (sign == '/' && right.value == 0) {
      throw malformed(lexer.line(), "a constant is divided by zero");
    }
    left.value = static_cast<int64_t>(apply(sign, left.value, right.value));
  }
  return left;
}

}  // namespace

Operand read_constant(Lexer& lexer) { return read_expression(lexer, 1, 0); }

int64_t read_integer(Lexer& lexer, int64_t least, int64_t most) {
  const int line = lexer.line();
  const Operand constant = read_constant(lexer);
  if (constant.kind != Kind::integer || constant.value < least || constant.value > most) {
    throw malformed(line, "expected a whole number from {} to {}", least, most);
  }
  return constant.value;
}

uint64_t bits_as(const Operand& constant, const Type& type) {
  if (type == pred) {
    return constant.value != 0 ? UINT32_MAX : 0;
  }
  if (constant.kind == Kind::float64 && type.bits == 32) {
    return std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<double>(constant.value)));
  }
  if (constant.kind == Kind::float32 && type == f64) {
    return std::bit_cast<uint64_t>(static_cast<double>(std::bit_cast<float>(static_cast<uint32_t>(constant.value))));
  }
  return constant.value;
}

}  // namespace tiletune::ptx
