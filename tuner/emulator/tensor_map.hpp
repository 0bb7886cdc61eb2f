#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tiletune::emulator {

/// What the 128 opaque bytes of a tensor map hold here. Axes start with the contiguous one, and the numbers of
/// types and modes are those of tensormap.replace.
struct TensorMap {
  static constexpr int most_axes = 5;
  static constexpr size_t bytes = 128;

  enum Element : uint8_t { u8, u16, u32, s32, u64, s64, f16, f32, f32_ftz, f64, bf16, tf32, tf32_ftz, elements };

  uint64_t base = 0;
  std::array<uint64_t, most_axes - 1> stride_bytes{};  ///< For all axes but the first.
  std::array<uint32_t, most_axes> last_index{};        ///< One less than the extent, which may be 2^32.
  std::array<uint16_t, most_axes> box{};               ///< For im2col: the channels, and then the pixels.
  std::array<uint8_t, most_axes> steps{};
  uint8_t last_axis = 0;
  uint8_t element = u8;
  uint8_t interleave = 0;
  uint8_t swizzle = 0;  ///< None, or of 32, 64 or 128 bytes.
  uint8_t fills_with_nan = 0;
  uint8_t is_im2col = 0;
  /// How far the box of pixels reaches past the tensor's first and last ones.
  std::array<int16_t, 3> lower_corner{};
  std::array<int16_t, 3> upper_corner{};

  [[nodiscard]] int rank() const { return last_axis + 1; }
  [[nodiscard]] int element_bytes() const;
  [[nodiscard]] uint32_t swizzle_bytes() const { return 16U << swizzle; }
  /// The first of the driver's rules that it breaks.
  [[nodiscard]] std::optional<std::string> broken_rule() const;
};
static_assert(sizeof(TensorMap) <= TensorMap::bytes);

/// A run of a box along its contiguous axis. Its first `outside` bytes lie before the tensor, and the next `inside`
/// at `address`.
struct BoxRow {
  uint64_t address = 0;
  int64_t outside = 0;
  int64_t inside = 0;
};

/// In the order in which they lie in shared memory. `offsets` are those of im2col's tap.
std::vector<BoxRow> rows_of_box(const TensorMap& map, std::span<const int32_t> start,
                                std::span<const uint16_t> offsets);

/// The hardware's rule, stated apart from the kernels' own: a swizzle of `span` bytes (16 for none) flips the number
/// of each 16-byte chunk by the number of its 128-byte row.
constexpr uint64_t swizzled(uint64_t address, uint32_t span) { return address ^ ((address >> 3) & (span - 16)); }

}  // namespace tiletune::emulator
