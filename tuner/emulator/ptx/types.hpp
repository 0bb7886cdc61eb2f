#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tiletune::ptx {

struct FloatFormat {
  int exponent_bits = 0;
  int fraction_bits = 0;

  bool operator==(const FloatFormat&) const = default;
  [[nodiscard]] constexpr int bits() const { return 1 + exponent_bits + fraction_bits; }
  [[nodiscard]] constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  [[nodiscard]] constexpr uint64_t sign() const { return uint64_t{1} << (bits() - 1); }
};

namespace format {
constexpr FloatFormat f64{11, 52};
constexpr FloatFormat f32{8, 23};
constexpr FloatFormat tf32{8, 10};
constexpr FloatFormat bf16{8, 7};
constexpr FloatFormat f16{5, 10};
constexpr FloatFormat e5m2{5, 2};
constexpr FloatFormat e4m3{4, 3};  ///< It has no infinities, and only one NaN of each sign.
}  // namespace format

constexpr uint64_t low_bits(int count) { return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

struct Type {
  enum class Kind : uint8_t { untyped, unsigned_integer, signed_integer, floating, predicate };

  Kind kind = Kind::untyped;
  int bits = 0;   ///< Of all its elements together.
  int count = 1;  ///< 2 for a packed type such as f16x2.
  FloatFormat format;

  bool operator==(const Type&) const = default;
  [[nodiscard]] constexpr bool is_float() const { return kind == Kind::floating; }
  [[nodiscard]] constexpr bool is_signed() const { return kind == Kind::signed_integer; }
  [[nodiscard]] constexpr int bytes() const { return bits / 8; }
  [[nodiscard]] constexpr int element_bits() const { return bits / count; }
};

constexpr Type untyped(int bits) { return {.bits = bits}; }
constexpr Type integer(int bits, bool is_signed) {
  return {.kind = is_signed ? Type::Kind::signed_integer : Type::Kind::unsigned_integer, .bits = bits};
}
constexpr Type floating(FloatFormat format, int count = 1) {
  return {.kind = Type::Kind::floating,
          .bits = format == format::tf32 ? 32 : count * format.bits(),
          .count = count,
          .format = format};
}

constexpr Type b32 = untyped(32);
constexpr Type b64 = untyped(64);
constexpr Type f32 = floating(format::f32);
constexpr Type f64 = floating(format::f64);
/// The emulator holds a predicate as a word of all zeros or all ones.
constexpr Type pred{.kind = Type::Kind::predicate, .bits = 32};

/// For a name without its dot: "u32".
std::optional<Type> type_named(std::string_view name);

enum class Space : uint8_t { generic, global, shared, cluster_shared, local, constant, parameter };

}  // namespace tiletune::ptx
