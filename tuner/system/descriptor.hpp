#pragma once

#include <unistd.h>

#include <system_error>
#include <utility>

#include "catalogue/errors.hpp"

namespace tiletune {

/// Passes on the result of a system call, or throws a MachineError that says what could not be done.
template <class Number>
Number checked(Number result, std::string_view attempt) {
  if (result < 0) {
    throw MachineError("cannot {}: {}", attempt, std::generic_category().message(errno));
  }
  return result;
}

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) {
      close(number_);
    }
  }

  [[nodiscard]] int number() const { return number_; }

 private:
  int number_ = -1;
};

}  // namespace tiletune
