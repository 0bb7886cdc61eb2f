#pragma once

#include "catalogue/problem.hpp"

namespace tiletune {

/// The next power of two, or `cap` if that is smaller.
int64_t anchor(int64_t extent, int64_t cap);

/// What the problems of one bucket have in common: each field as it is unless its rule anchors it, the operation's
/// own additions, and a class for strides and offsets. So a new field is part of the key without a word from anyone.
Fields anchored_key(const Problem& problem);

/// The same as one line, which starts with the operation.
std::string key_text(const Problem& problem);

}  // namespace tiletune
