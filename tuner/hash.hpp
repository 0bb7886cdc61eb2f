#pragma once

#include <string>
#include <string_view>

namespace tiletune {

/// 128 bits in hexadecimal.
std::string hash_of(std::string_view text);

}  // namespace tiletune
