#include "tuner/emulator/ptx/types.hpp"

#include <fmt/core.h>

#include <string>
#include <unordered_map>

namespace tiletune::ptx {

std::optional<Type> type_named(std::string_view name) {
  static const auto types = [] {
    std::unordered_map<std::string, Type> all{{"pred", pred}, {"b1", untyped(1)}, {"b128", untyped(128)},
                                              {"f32", f32},   {"f64", f64},       {"tf32", floating(format::tf32)}};
    for (const int bits : {2, 4, 8, 16, 32, 64}) {
      all[fmt::format("b{}", bits)] = untyped(bits);
      all[fmt::format("u{}", bits)] = integer(bits, false);
      all[fmt::format("s{}", bits)] = integer(bits, true);
    }
    all["u16x2"] = {.kind = Type::Kind::unsigned_integer, .bits = 32, .count = 2};
    all["s16x2"] = {.kind = Type::Kind::signed_integer, .bits = 32, .count = 2};
    for (const auto& [scalar, narrow] : {std::pair<std::string, FloatFormat>{"f16", format::f16},
                                         {"bf16", format::bf16},
                                         {"e4m3", format::e4m3},
                                         {"e5m2", format::e5m2}}) {
      all[scalar] = floating(narrow);
      all[scalar + "x2"] = floating(narrow, 2);
    }
    return all;
  }();
  const auto found = types.find(std::string(name));
  return found != types.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace tiletune::ptx
