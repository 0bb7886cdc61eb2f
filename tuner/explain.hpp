#pragma once

#include <string>

#include "tuner/image.hpp"

namespace tiletune {

/// An output's image on the host, beside what it should hold.
struct OutputCheck {
  const Operand& operand;
  const Image& image;
  const std::byte* stored;
  const float* expected;
  const float* magnitudes;
  float allowance;
};

bool all_right(const OutputCheck& check);

/// How many elements are wrong, where they lie, and the first and the worst of them.
std::string explain(const OutputCheck& check);

/// Where a byte of an image lies: "3 bytes past the end of c".
std::string describe_byte(std::string_view name, const Image& image, int64_t byte);

}  // namespace tiletune
