#include "tuner/hash.hpp"

#include <fmt/core.h>
#include <xxhash.h>

namespace tiletune {

std::string hash_of(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

int64_t id_of(std::string_view text) { return static_cast<int64_t>(XXH3_64bits(text.data(), text.size()) >> 1); }

}  // namespace tiletune
