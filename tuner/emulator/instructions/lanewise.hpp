#pragma once

#include "tuner/emulator/instructions/instructions.hpp"
#include "tuner/emulator/warp.hpp"

// Two ways to write an instruction that each lane does on its own: as a vector loop for each type, for the common
// ones, and as one function of raw values, for the rest.
namespace tiletune::emulator {

/// `body`, compiled also for AVX2 and run in that form where the processor has it.
template <class Body>
auto with_wide_vectors(Body body) -> std::function<void(Warp&)> {
#ifdef __x86_64__
  struct ForAvx2 {
    Body body;
    [[gnu::target("avx2,fma,bmi2"), gnu::flatten]] void operator()(Warp& warp) const { body(warp); }
  };
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2")) {
    return ForAvx2{body};
  }
#endif
  return body;
}

template <class T>
using WordOf = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <class T>
constexpr Type type_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return ptx::pred;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 8 ? ptx::f64 : ptx::f32;
  } else {
    return ptx::integer(8 * sizeof(T), std::is_signed_v<T>);
  }
}

template <class T>
T from_word(WordOf<T> word) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<T>(word);
  } else {
    return static_cast<T>(word);
  }
}

template <class T>
WordOf<T> to_word(T value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value ? UINT32_MAX : 0;
  } else if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<WordOf<T>>(value);
  } else {
    return static_cast<WordOf<T>>(value);
  }
}

/// Writes the active lanes.
template <class Word>
void store_lanes(const Warp& warp, const Slot& slot, const PerLane<Word>& values) {
  Word* to = warp.lanes<Word>(slot);
  const LaneMask active = warp.active();
  if (active == all_lanes) [[likely]] {
    for (int lane = 0; lane < warp_size; ++lane) {
      to[lane] = values[lane];
    }
    return;
  }
  for (int lane = 0; lane < warp_size; ++lane) {
    const Word taken = -static_cast<Word>((active & lane_bits[lane]) != 0);
    to[lane] = (values[lane] & taken) | (to[lane] & ~taken);
  }
}

struct LanewiseTraits {
  MarkRule marks = MarkRule::any;
  unsigned controls = 0;  ///< A bit for each source that is not data.
  bool is_copy = false;
};

template <class Operation, class Result, class... Sources, size_t... I>
void emit_lanewise(Decoder& decoder, Operation operation, const LanewiseTraits& traits,
                   Result (Operation::* /*signature*/)(Sources...) const, std::index_sequence<I...> /*indices*/) {
  const std::array<Slot, sizeof...(I)> sources{
      decoder.source(I + 1, type_of<Sources>(), ((traits.controls >> I) & 1) != 0 ? Role::control : Role::data)...};
  const Slot result = decoder.result(0, type_of<Result>());
  decoder.emit(with_wide_vectors([=](Warp& warp) {
                 const std::tuple inputs{warp.lanes<WordOf<Sources>>(sources[I])...};
                 PerLane<WordOf<Result>> values;
                 for (int lane = 0; lane < warp_size; ++lane) {
                   values[lane] = to_word(operation(from_word<Sources>(std::get<I>(inputs)[lane])...));
                 }
                 store_lanes(warp, result, values);
               }),
               {.marks = traits.marks, .is_copy = traits.is_copy});
}

template <class Operation, class Result, class... Sources>
constexpr size_t arity(Result (Operation::* /*signature*/)(Sources...) const) {
  return sizeof...(Sources);
}

/// `d = operation(a, b, ...)`, with the operands' types taken from the lambda's. Idle lanes run it too.
template <class Operation>
void lanewise(Decoder& decoder, Operation operation, const LanewiseTraits& traits = {}) {
  emit_lanewise(decoder, operation, traits, &Operation::operator(),
                std::make_index_sequence<arity(&Operation::operator())>());
}

/// Calls `visit(T{})` with the unsigned type of a register that holds this many bits.
template <class Visit>
void with_word(int bits, Visit visit) {
  bits > 32 ? visit(uint64_t{}) : visit(uint32_t{});
}

/// The same with the type itself, for an integer of 16, 32 or 64 bits.
template <class Visit>
void with_integer(Decoder& decoder, const Type& type, Visit visit) {
  decoder.require(!type.is_float() && type.count == 1 && type.bits >= 16 && type.bits <= 64 && type != ptx::pred);
  if (type.is_signed()) {
    type.bits == 16 ? visit(int16_t{}) : (type.bits == 32 ? visit(int32_t{}) : visit(int64_t{}));
  } else {
    type.bits == 16 ? visit(uint16_t{}) : (type.bits == 32 ? visit(uint32_t{}) : visit(uint64_t{}));
  }
}

/// Holds any product of two operands.
__extension__ using Wide = __int128;

/// A lane's sources. Those of signed types have been extended.
using Values = std::array<Wide, 4>;
using Compute = std::function<Wide(const Values&)>;

/// The low bits of a value, as a signed or unsigned number.
constexpr Wide extended(Wide value, int bits, bool is_signed) {
  const Wide low = value & ((Wide{1} << bits) - 1);
  return is_signed && (low >> (bits - 1)) != 0 ? low - (Wide{1} << bits) : low;
}

constexpr Wide saturated(Wide value, int bits, bool is_signed) {
  const Wide end = Wide{1} << (is_signed ? bits - 1 : bits);
  return value >= end ? end - 1 : (value < (is_signed ? -end : 0) ? (is_signed ? -end : 0) : value);
}

struct Source {
  Slot slot;
  bool is_signed = false;
};

/// Each of `results` gets its own function of the sources.
void per_lane(Decoder& decoder, std::vector<std::pair<Slot, Compute>> results, std::vector<Source> sources,
              MarkRule marks = MarkRule::any);

/// For `d, a, b, ...` of these types.
void per_lane(Decoder& decoder, const Type& result, const std::vector<Type>& sources, Compute compute,
              const LanewiseTraits& traits = {});

/// Makes a function of single elements into one of packed ones.
Compute packed(const Type& type, Compute compute);

}  // namespace tiletune::emulator
