#include "tuner/emulator/memory.hpp"

#include <fmt/core.h>

namespace tiletune::emulator {

std::string Region::describe(int64_t offset) const {
  const std::string byte = fmt::format("{} at byte offset {}", name, offset);
  return element_bytes == 1 ? byte : fmt::format("{} (element {})", byte, offset / element_bytes);
}

Region& Regions::add(Region region) {
  return regions_.insert_or_assign(region.address, std::move(region)).first->second;
}

Region& Regions::add_buffer(std::string name, std::span<std::byte> bytes, bool initialised) {
  // Fresh pages are zeros, and cost nothing until they are touched.
  Memory written = initialised ? nullptr : map_private(std::ssize(bytes));
  return add({.name = std::move(name),
              .address = reinterpret_cast<uintptr_t>(bytes.data()),
              .size = bytes.size(),
              .bytes = bytes.data(),
              .written = written.get(),
              .storage = written});
}

Region* Regions::find(uint64_t address) {
  const auto after = regions_.upper_bound(address);
  return after != regions_.begin() && std::prev(after)->second.holds(address) ? &std::prev(after)->second : nullptr;
}

std::string Regions::describe(uint64_t address) const {
  // An address further than this from every region is not described as a miss of one.
  uint64_t least = uint64_t{1} << 26;
  const Region* nearest = nullptr;
  for (const auto& [start, region] : regions_) {
    const uint64_t distance =
        address < start ? start - address : std::max(address + 1 - start, region.size) - region.size;
    if (distance < least) {
      least = distance;
      nearest = &region;
    }
  }
  if (nearest == nullptr) {
    return fmt::format("address {:#x}, far from every buffer", address);
  }
  return fmt::format("{}, which has {} bytes", nearest->describe(static_cast<int64_t>(address - nearest->address)),
                     nearest->size);
}

}  // namespace tiletune::emulator
