#pragma once

#include <map>
#include <span>
#include <string>

#include "tuner/emulator/ptx/types.hpp"
#include "tuner/emulator/sanitizer/shadow.hpp"
#include "tuner/system/mapping.hpp"

namespace tiletune::emulator {

using ptx::Space;

// A global address is the host's own. Each other space has 32-bit addresses, and a window among the generic ones.
constexpr int window_shift = 48;

constexpr uint64_t window_of(Space space) {
  if (space == Space::generic || space == Space::global) {
    return 0;
  }
  return uint64_t{static_cast<uint8_t>(space == Space::cluster_shared ? Space::shared : space)} << window_shift;
}

/// The addresses of functions.
constexpr uint64_t code_window = uint64_t{0xF} << window_shift;

constexpr uint32_t shared_window_bytes = 1 << 18;
/// These bits of a shared address hold one more than a block's rank in its cluster, or 0 for one's own block.
constexpr int rank_shift = 24;
/// These bits of a local address hold one more than the number of a frame.
constexpr int frame_shift = 20;
/// A kernel's parameters start here. A device function's lie in its frame, and so have local addresses.
constexpr uint32_t first_parameter = 0x80000000;

/// A buffer or a variable.
struct Region {
  std::string name;
  Space space = Space::global;
  uint64_t address = 0;  ///< In its own space.
  size_t size = 0;
  std::byte* bytes = nullptr;
  /// Has a bit set for each bit of `bytes` that has been written. Null if all of them have.
  std::byte* written = nullptr;
  int element_bytes = 1;
  bool writable = true;
  Shadow shadow;
  Memory storage;  ///< Whatever of the above the region owns.

  [[nodiscard]] bool holds(uint64_t where) const { return where - address < size; }
  /// "a at byte offset 8 (element 2)"
  [[nodiscard]] std::string describe(int64_t offset) const;
};

/// The regions of one space, by address.
class Regions {
 public:
  Region& add(Region region);
  /// Adds host memory to the global space. Unless it is `initialised`, nothing counts as written.
  Region& add_buffer(std::string name, std::span<std::byte> bytes, bool initialised);
  void remove(uint64_t address) { regions_.erase(address); }

  Region* find(uint64_t address);
  /// Names an address by the region that it lies in or nearest to.
  [[nodiscard]] std::string describe(uint64_t address) const;

  auto begin() { return regions_.begin(); }
  auto end() { return regions_.end(); }

 private:
  std::map<uint64_t, Region> regions_;
};

}  // namespace tiletune::emulator
