#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tiletune {

/// 128 bits in hexadecimal.
std::string hash_of(std::string_view text);

/// A positive 63-bit hash.
int64_t id_of(std::string_view text);

}  // namespace tiletune
