#pragma once

#include <fmt/core.h>

#include <string_view>

#include "tuner/result.hpp"

namespace tiletune::ptx {

template <class... Arguments>
Fault malformed(int line, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return {Status::compile_error,
          fmt::format("line {} of the PTX: {}", line, fmt::format(format, std::forward<Arguments>(arguments)...))};
}

/// Cuts PTX into tokens, and shows one at a time.
class Lexer {
 public:
  enum class Kind : uint8_t {
    word,       ///< With any dots inside it: ld.shared::cta.u32, %tid.x.
    directive,  ///< .reg
    number,
    text,  ///< In quotes.
    sign,
    end,
  };

  explicit Lexer(std::string_view text) : rest_(text) { next(); }

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] std::string_view peek() const { return token_; }
  [[nodiscard]] int line() const { return line_; }

  /// Returns the token that was showing.
  std::string_view next();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  std::string_view expect(Kind kind, std::string_view what);
  /// Passes all up to and including the next such sign.
  void skip_past(char sign);
  [[noreturn]] void expected(std::string_view what) const;

 private:
  void skip_blanks();
  void drop(size_t count);
  [[nodiscard]] size_t word_length(bool with_dots) const;
  [[nodiscard]] size_t number_length() const;

  std::string_view rest_;
  std::string_view token_;
  Kind kind_ = Kind::end;
  int line_ = 1;
};

}  // namespace tiletune::ptx
