#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace tiletune::emulator {

/// A return address in a kernel's code, counted from the start of its module.
using Site = uint32_t;

/// A kernel compiled for the emulator, loaded for good.
class Module {
 public:
  struct SharedArray {
    std::string name;
    std::span<std::byte> bytes;
  };

  struct Segment {
    std::span<std::byte> bytes;
    bool writable = false;
  };

  explicit Module(std::string path);

  void run(void* const* arguments) const { entry_(arguments); }
  [[nodiscard]] const std::vector<SharedArray>& shared_arrays() const { return shared_arrays_; }
  /// Where its constants and `__device__` variables are.
  [[nodiscard]] const std::vector<Segment>& segments() const { return segments_; }

  [[nodiscard]] Site site(const void* return_address) const {
    return static_cast<Site>(static_cast<const std::byte*>(return_address) - base_);
  }
  /// "tiled.cu:31": the innermost line that is the kernel's own, and not one of our wrappers'.
  [[nodiscard]] std::string source_line(Site site) const;

 private:
  std::string path_;
  std::byte* base_ = nullptr;
  void (*entry_)(void* const*) = nullptr;
  std::vector<SharedArray> shared_arrays_;
  std::vector<Segment> segments_;
};

}  // namespace tiletune::emulator
