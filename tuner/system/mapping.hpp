#pragma once

#include <cstddef>
#include <memory>

#include "tuner/system/descriptor.hpp"

namespace tiletune {

/// Host or device memory that is freed with its last owner.
using Memory = std::shared_ptr<std::byte>;

/// Zeroed memory whose last byte lies just before an unmapped page.
Memory map_private(int64_t bytes);

/// A file in memory, for passing to another process.
Descriptor create_shared(int64_t bytes);

Memory map_shared(const Descriptor& file, int64_t bytes, bool writable);

}  // namespace tiletune
