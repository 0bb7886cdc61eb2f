#include <fmt/core.h>

#include "tuner/emulator/instructions/memory/payload.hpp"
#include "tuner/emulator/sanitizer/polling.hpp"

// atom, red and the fences.
namespace tiletune::emulator {
namespace {

struct Atomic {
  Semantics semantics;
  Address address;
  Combine combine;  ///< Empty for a compare-and-swap.
  bool exchanges;
  bool draws_ticket;
  Payload operand;
  Payload replacement;
  Payload result;
};

void update(Warp& warp, const Atomic& atomic, Accessor& accessor, int lane, const Place& place,
            const Payload::Bytes& operand, const Payload::Bytes& replacement) {
  const size_t size = atomic.operand.bytes();
  Payload::Bytes marks{};
  const Origin* origin = atomic.operand.gather_marks(warp, lane, marks);
  origin = origin != nullptr ? origin : atomic.replacement.gather_marks(warp, lane, marks);
  if (origin != nullptr) {
    marks.fill(std::byte{0xFF});
    accessor.write(lane, place, operand.data(), size, marks.data(), *origin);
  } else if (atomic.exchanges) {
    accessor.write(lane, place, operand.data(), size);
  } else if (atomic.combine) {
    reduce_into(accessor, lane, place, operand.data(), size, atomic.operand.type().element_bits() / 8, atomic.combine);
  } else if (!place.is_written(size)) {
    warp.report_mark(accessor.origin_of(lane, place, size), "a compare-and-swap");
  } else if (std::memcmp(place.bytes, operand.data(), size) == 0) {
    accessor.write(lane, place, replacement.data(), size);
  } else {
    accessor.check_read(lane, place, size);
  }
}

void run(Warp& warp, const Atomic& atomic, bool returns) {
  const PerLane<uint64_t> addresses = addresses_of(warp, atomic.address);
  const size_t size = atomic.operand.bytes();
  PerLane<Payload::Bytes> operands{};
  PerLane<Payload::Bytes> replacements;
  PerLane<Payload::Bytes> olds{};
  atomic.operand.gather(warp, operands);
  atomic.replacement.gather(warp, replacements);
  uint64_t seen = 0;
  for (const int lane : Lanes{warp.active()}) {
    // Each lane's release moves the warp's clock on.
    Accessor accessor(warp, {.space = atomic.address.space,
                             .strength = Strength::strong,
                             .scope = atomic.semantics.scope,
                             .is_update = true,
                             .draws_ticket = atomic.draws_ticket});
    const Place place = accessor.locate(lane, addresses[lane], size, size, true);
    if (place.region->space == Space::local) {
      warp.fail(Status::crashed, "wrong memory space", lane,
                fmt::format("gives {} an address in local memory", warp.instruction().opcode));
    }
    if (returns) {
      atomic.semantics.subscribe(warp, lane, place);
    }
    std::memcpy(olds[lane].data(), place.bytes, size);
    const bool is_unwritten = !place.is_written(size);
    const bool writes = atomic.combine || std::memcmp(place.bytes, operands[lane].data(), size) == 0;
    const std::optional<Origin> origin =
        is_unwritten ? std::optional(accessor.origin_of(lane, place, size)) : std::nullopt;
    update(warp, atomic, accessor, lane, place, operands[lane], replacements[lane]);
    atomic.result.mark_all(warp, lane, origin);
    if (writes) {
      atomic.semantics.publish(warp, lane, place, true);
    }
    const auto word = [](const Payload::Bytes& bytes) { return std::bit_cast<std::array<uint64_t, 4>>(bytes).front(); };
    seen = (seen * 31) + addresses[lane] + word(olds[lane]) + (7 * word(operands[lane]));
  }
  atomic.result.scatter(warp, olds);
  if (returns) {
    warp.poll(seen);
  }
}

void atomic(Decoder& decoder) {
  const bool returns = decoder.name() == "atom";
  if (!returns && decoder.take("async")) {
    decode_asynchronous_store(decoder, true);
    return;
  }
  Semantics semantics = take_semantics(decoder);
  semantics.acquires = semantics.acquires || !semantics.is_strong;  // As for a volatile load.
  const Space space = decoder.take_space();
  take_cache_hints(decoder);
  const bool exchanges = decoder.has("exch");
  const bool swaps = decoder.take("cas");
  const Combiner combiner = swaps ? nullptr : take_combiner(decoder);
  const Payload form(decoder);
  decoder.require(form.bytes() <= 16);
  const size_t first = returns ? 1 : 0;
  const Atomic decoded{.semantics = semantics,
                       .address = decoder.address(first, space),
                       .combine = swaps ? nullptr : combiner(form.type()),
                       .exchanges = exchanges,
                       .draws_ticket = returns && draws_ticket(decoder.source_function(), decoder.position()),
                       .operand = form.source(decoder, first + 1),
                       .replacement = swaps ? form.source(decoder, first + 2) : form,
                       .result = returns ? form.result(decoder, 0) : form};
  decoder.emit([=](Warp& warp) { run(warp, decoded, returns); }, {.marks = MarkRule::own});
}

void proxy_fence(Decoder& decoder) {
  if (decoder.take("tensormap::generic")) {
    // The emulator has no cache of tensor maps, and holds their reads to the ordinary rules.
    take_semantics(decoder);
    decoder.take_all_operands();
  } else if (decoder.choose({"alias", "async"}) == 1 && decoder.take_space() != Space::global) {
    decoder.emit([](Warp& warp) { warp.order.fence_proxy(warp.active()); });
  }
}

void fence(Decoder& decoder) {
  if (decoder.take("proxy")) {
    proxy_fence(decoder);
    return;
  }
  if (decoder.take("mbarrier_init")) {
    decoder.require(decoder.take("release") && decoder.take("cluster"));
    decoder.emit([](Warp& warp) { warp.order.fence_barrier_inits(warp.active()); });
    return;
  }
  const int order = decoder.take_one_of({"acquire", "release", "acq_rel", "sc"});
  const std::optional<Scope> scope = decoder.take("gl") ? Scope::gpu : take_scope(decoder);
  decoder.require(scope.has_value());
  decoder.emit([order, scope = scope.value_or(Scope::gpu)](Warp& warp) {
    if (order != 1) {
      warp.order.fence_acquire(warp.active(), scope);
    }
    if (order != 0) {
      warp.order.fence_release(warp.active(), scope);
    }
  });
}

}  // namespace

void add_atomics(InstructionSet& set) {
  set.insert({{"atom", atomic}, {"red", atomic}, {"fence", fence}, {"membar", fence}});
}

}  // namespace tiletune::emulator
