#pragma once

#include "tuner/emulator/ptx/lexer.hpp"
#include "tuner/emulator/ptx/syntax.hpp"

namespace tiletune::ptx {

/// Of blocks, brackets and expressions.
constexpr int deepest_nesting = 200;

/// Reads a number, or an expression of numbers.
Operand read_constant(Lexer& lexer);

/// The same for a whole number within a range.
int64_t read_integer(Lexer& lexer, int64_t least = INT64_MIN, int64_t most = INT64_MAX);

/// A constant as a value of this type would hold it.
uint64_t bits_as(const Operand& constant, const Type& type);

}  // namespace tiletune::ptx
