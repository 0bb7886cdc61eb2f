#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "tuner/devices/device.hpp"

namespace tiletune {

/// A launch's arguments with all addresses filled in, in the form that CUDA takes: a pointer to each.
class BoundArguments {
 public:
  /// Writes 128 bytes.
  using EncodeTensorMap = std::function<void(const TensorMapRecipe& recipe, std::byte* base, void* map)>;

  BoundArguments(const std::vector<Argument>& arguments, const Buffers& buffers, const EncodeTensorMap& encode);
  BoundArguments(const BoundArguments&) = delete;
  BoundArguments& operator=(const BoundArguments&) = delete;

  [[nodiscard]] void** pointers() { return pointers_.data(); }
  [[nodiscard]] std::span<std::byte> storage() { return std::as_writable_bytes(std::span(blocks_)); }

 private:
  struct alignas(128) Block {
    std::array<std::byte, 128> bytes;
  };

  std::vector<Block> blocks_;
  std::vector<void*> pointers_;
};

}  // namespace tiletune
