#include "tuner/emulator/ptx/lexer.hpp"

#include <algorithm>

#include "catalogue/errors.hpp"

namespace tiletune::ptx {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || letter == '_' || letter == '$';
}

}  // namespace

void Lexer::drop(size_t count) {
  const std::string_view dropped = rest_.substr(0, count);
  line_ += static_cast<int>(std::ranges::count(dropped, '\n'));
  rest_.remove_prefix(dropped.size());
}

void Lexer::skip_blanks() {
  while (!rest_.empty()) {
    const char first = rest_.front();
    if (first == ' ' || first == '\t' || first == '\n' || first == '\r') {
      line_ += first == '\n' ? 1 : 0;
      rest_.remove_prefix(1);
    } else if (first == '/' && rest_.starts_with("//")) {
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
    } else if (first == '/' && rest_.starts_with("/*")) {
      const size_t end = rest_.find("*/", 2);
      if (end == std::string_view::npos) {
        throw malformed(line_, "a comment never ends");
      }
      drop(end + 2);
    } else {
      return;
    }
  }
}

size_t Lexer::word_length(bool with_dots) const {
  size_t length = 1;
  while (length < rest_.size()) {
    const char letter = rest_[length];
    if (is_letter(letter) || is_digit(letter) || (with_dots && letter == '.')) {
      ++length;
    } else if (letter == ':' && rest_.substr(length).starts_with("::")) {
      length += 2;
    } else {
      break;
    }
  }
  return length;
}

size_t Lexer::number_length() const {
  const size_t length = word_length(true);
  const bool is_decimal = length < 2 || !is_letter(rest_[1]) || rest_[1] == 'e';
  const bool exponent_has_sign = is_decimal && (rest_[length - 1] == 'e' || rest_[length - 1] == 'E') &&
                                 length < rest_.size() && (rest_[length] == '-' || rest_[length] == '+');
  return exponent_has_sign ? std::min(rest_.find_first_not_of("0123456789", length + 1), rest_.size()) : length;
}

std::string_view Lexer::next() {
  const std::string_view shown = token_;
  skip_blanks();
  const char first = rest_.empty() ? '\0' : rest_.front();
  size_t length = 1;
  if (rest_.empty()) {
    kind_ = Kind::end;
  } else if (is_letter(first) || first == '%') {
    kind_ = Kind::word;
    length = word_length(true);
  } else if (first == '.') {
    kind_ = Kind::directive;
    length = word_length(false);
  } else if (is_digit(first)) {
    kind_ = Kind::number;
    length = number_length();
  } else if (first == '"') {
    kind_ = Kind::text;
    length = rest_.find_first_of("\"\n", 1) + 1;
    if (length == 0 || rest_[length - 1] != '"') {
      throw malformed(line_, "a string never ends");
    }
  } else {
    kind_ = Kind::sign;
    length = rest_.starts_with("<<") || rest_.starts_with(">>") ? 2 : 1;
  }
  token_ = rest_.substr(0, length);
  rest_.remove_prefix(token_.size());
  return shown;
}

bool Lexer::accept(std::string_view token) {
  const bool is_there = token_ == token;
  if (is_there) {
    next();
  }
  return is_there;
}

void Lexer::expect(std::string_view token) {
  if (!accept(token)) {
    expected(excerpt(token));
  }
}

std::string_view Lexer::expect(Kind kind, std::string_view what) {
  if (kind_ != kind) {
    expected(what);
  }
  return next();
}

void Lexer::skip_past(char sign) {
  if (token_ != std::string_view(&sign, 1)) {
    drop(rest_.find(sign));
    next();
  }
  expect(std::string_view(&sign, 1));
}

void Lexer::expected(std::string_view what) const {
  throw malformed(line_, "expected {}, and found {}", what, kind_ == Kind::end ? "the end" : excerpt(token_));
}

}  // namespace tiletune::ptx
