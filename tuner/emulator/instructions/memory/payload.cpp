#include "tuner/emulator/instructions/memory/payload.hpp"

#include "tuner/emulator/instructions/lanewise.hpp"

namespace tiletune::emulator {
namespace {

template <class Visit>
void with_element(const Type& type, Visit visit) {
  if (type.bits >= 32) {
    type.bits == 64 ? visit(uint64_t{}) : (type.is_signed() ? visit(int32_t{}) : visit(uint32_t{}));
  } else if (type.is_signed()) {
    type.bits == 16 ? visit(int16_t{}) : visit(int8_t{});
  } else {
    type.bits == 16 ? visit(uint16_t{}) : visit(uint8_t{});
  }
}

}  // namespace

Payload::Payload(Decoder& decoder)
    : count_(size_t{1} << (1 + decoder.take_one_of({"v2", "v4", "v8"}))), type_(decoder.take_type()) {
  if (type_.bits == 128) {
    type_ = ptx::b64;
    count_ *= 2;
  }
  decoder.require(type_.bits >= 8 && type_ != ptx::pred && bytes() <= most_bytes);
}

Payload Payload::source(Decoder& decoder, size_t operand) const {
  Payload bound = *this;
  for (const ptx::Operand& element : decoder.elements(operand, count_)) {
    bound.slots_.push_back(decoder.source(element, type_, Role::data, true));
  }
  return bound;
}

Payload Payload::result(Decoder& decoder, size_t operand) const {
  Payload bound = *this;
  const bool is_dropped = decoder.operand(operand).kind == ptx::Operand::Kind::sink;
  for (const ptx::Operand& element : is_dropped ? std::span<const ptx::Operand>() : decoder.elements(operand, count_)) {
    bound.slots_.push_back(decoder.result(element, type_, true));
  }
  return bound;
}

void Payload::gather(const Warp& warp, PerLane<Bytes>& bytes) const {
  with_element(type_, [&]<class Element>(Element) {
    for (size_t i = 0; i < slots_.size(); ++i) {
      with_word(slots_[i].is_wide ? 64 : 32, [&]<class Word>(Word) {
        const Word* from = warp.lanes<Word>(slots_[i]);
        for (int lane = 0; lane < warp_size; ++lane) {
          const auto element = static_cast<Element>(from[lane]);
          std::memcpy(&bytes[lane][i * sizeof element], &element, sizeof element);
        }
      });
    }
  });
}

void Payload::scatter(const Warp& warp, const PerLane<Bytes>& bytes) const {
  with_element(type_, [&]<class Element>(Element) {
    for (size_t i = 0; i < slots_.size(); ++i) {
      with_word(slots_[i].is_wide ? 64 : 32, [&]<class Word>(Word) {
        Word* to = warp.lanes<Word>(slots_[i]);
        for (const int lane : Lanes{warp.active()}) {
          Element element;
          std::memcpy(&element, &bytes[lane][i * sizeof element], sizeof element);
          to[lane] = static_cast<Word>(element);  // NOLINT(bugprone-signed-char-misuse): ld.s8 extends the sign.
        }
      });
    }
  });
}

const Origin* Payload::gather_marks(const Warp& warp, int lane, Bytes& marks) const {
  const Origin* origin = nullptr;
  for (size_t i = 0; i < slots_.size(); ++i) {
    const uint64_t bits = warp.marks(slots_[i], lane);
    std::memcpy(&marks[i * type_.bytes()], &bits, type_.bytes());
    origin = bits != 0 ? &warp.origin(slots_[i]) : origin;
  }
  return origin;
}

void Payload::mark(Warp& warp, int lane, const Accessor& accessor, const Place& place) const {
  const Origin origin = accessor.origin_of(lane, place, bytes());
  for (size_t i = 0; i < slots_.size(); ++i) {
    const uint64_t marks = place.marks(i * type_.bytes(), type_.bytes());
    warp.mark(slots_[i], lane, static_cast<uint64_t>(extended(marks, type_.bits, type_.is_signed())), origin);
  }
}

void Payload::mark_all(Warp& warp, int lane, const std::optional<Origin>& origin) const {
  for (const Slot& slot : slots_) {
    warp.mark(slot, lane, origin ? UINT64_MAX : 0, origin.value_or(Origin()));
  }
}

}  // namespace tiletune::emulator
