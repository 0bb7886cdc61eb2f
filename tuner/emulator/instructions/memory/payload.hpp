#pragma once

#include "tuner/emulator/instructions/memory/semantics.hpp"

namespace tiletune::emulator {

/// The registers that a load, a store or an atomic moves, as the bytes that they are in memory.
class Payload {
 public:
  static constexpr size_t most_bytes = 32;
  using Bytes = std::array<std::byte, most_bytes>;

  /// Takes the vector's length and the type.
  explicit Payload(Decoder& decoder);
  [[nodiscard]] Payload source(Decoder& decoder, size_t operand) const;
  [[nodiscard]] Payload result(Decoder& decoder, size_t operand) const;

  [[nodiscard]] const Type& type() const { return type_; }
  [[nodiscard]] size_t bytes() const { return count_ * type_.bytes(); }

  /// For all lanes.
  void gather(const Warp& warp, PerLane<Bytes>& bytes) const;
  /// For the active ones.
  void scatter(const Warp& warp, const PerLane<Bytes>& bytes) const;

  /// Returns where a lane's marks come from, or null if it has none.
  const Origin* gather_marks(const Warp& warp, int lane, Bytes& marks) const;
  /// Marks a lane's registers for the unwritten bits of what it has read.
  void mark(Warp& warp, int lane, const Accessor& accessor, const Place& place) const;
  /// Marks all of them, or with no origin none.
  void mark_all(Warp& warp, int lane, const std::optional<Origin>& origin) const;

 private:
  size_t count_;
  Type type_;
  std::vector<Slot> slots_;
};

/// Calls `visit(size)` with a compile-time constant, for a power of two of up to 32.
template <class Visit>
decltype(auto) with_size(size_t bytes, Visit visit) {
  switch (bytes) {
    case 1:
      return visit(std::integral_constant<size_t, 1>());
    case 2:
      return visit(std::integral_constant<size_t, 2>());
    case 4:
      return visit(std::integral_constant<size_t, 4>());
    case 8:
      return visit(std::integral_constant<size_t, 8>());
    case 16:
      return visit(std::integral_constant<size_t, 16>());
    default:
      return visit(std::integral_constant<size_t, 32>());
  }
}

}  // namespace tiletune::emulator
