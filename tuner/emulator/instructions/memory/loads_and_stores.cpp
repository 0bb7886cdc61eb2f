#include <algorithm>

#include "tuner/emulator/instructions/lanewise.hpp"
#include "tuner/emulator/instructions/memory/payload.hpp"
#include "tuner/emulator/module.hpp"
#include "tuner/emulator/sanitizer/polling.hpp"

namespace tiletune::emulator {
namespace {

struct Move {
  Address address;
  Payload payload;
  Access access;
  Semantics semantics;
};

template <size_t Bytes>
void load_weak(Warp& warp, const Move& load) {
  const PerLane<uint64_t> addresses = addresses_of(warp, load.address);
  Accessor accessor(warp, load.access);
  PerLane<Payload::Bytes> bytes;
  for (const int lane : Lanes{warp.active()}) {
    const Place place = accessor.read(lane, addresses[lane], Bytes, Bytes);
    std::memcpy(bytes[lane].data(), place.bytes, Bytes);
    if (!place.is_written(Bytes)) [[unlikely]] {
      load.payload.mark(warp, lane, accessor, place);
    }
  }
  load.payload.scatter(warp, bytes);
}

/// With `is_flag` false, it is a volatile load that in shared memory races like a plain one.
void load_strong(Warp& warp, const Move& load, bool is_flag) {
  const PerLane<uint64_t> addresses = addresses_of(warp, load.address);
  const size_t size = load.payload.bytes();
  Accessor accessor(warp, load.access);
  PerLane<Payload::Bytes> bytes{};
  uint64_t seen = 0;
  for (const int lane : Lanes{warp.active()}) {
    const Place place = accessor.locate(lane, addresses[lane], size, size, false);
    accessor.set_strength(is_flag || place.region->space != Space::shared ? Strength::strong
                                                                          : Strength::plain_volatile);
    load.semantics.subscribe(warp, lane, place);
    accessor.check_read(lane, place, size);
    std::memcpy(bytes[lane].data(), place.bytes, size);
    if (!place.is_written(size)) {
      load.payload.mark(warp, lane, accessor, place);
    }
    seen = (seen * 31) + addresses[lane] + std::bit_cast<std::array<uint64_t, 4>>(bytes[lane]).front();
  }
  load.payload.scatter(warp, bytes);
  warp.poll(seen);
}

/// CUDA's own samples read a flag that is volatile, or an atomic's result, and go on without a second fence.
/// So these acquire. Only what is written as .relaxed needs that fence.
Semantics take_order(Decoder& decoder, bool is_volatile) {
  decoder.take("weak");
  decoder.take("mmio");  // Such an access is always performed, as all are here.
  return is_volatile ? Semantics{.is_strong = true, .acquires = true} : take_semantics(decoder);
}

void load(Decoder& decoder) {
  const bool is_volatile = decoder.take("volatile");
  const Semantics semantics = take_order(decoder, is_volatile);
  const Space space = decoder.take_space();
  const Access access{
      .space = space, .scope = semantics.scope, .is_non_coherent = decoder.take("nc") || decoder.name() == "ldu"};
  take_cache_hints(decoder);
  const Move transfer{.address = decoder.address(1, space),
                      .payload = Payload(decoder).result(decoder, 0),
                      .access = access,
                      .semantics = semantics};
  if (semantics.is_strong) {
    const bool is_flag =
        !is_volatile || is_polled(decoder.kernel().module(), decoder.source_function(), decoder.position());
    decoder.emit([=](Warp& warp) { load_strong(warp, transfer, is_flag); });
    return;
  }
  with_size(transfer.payload.bytes(), [&](auto size) {
    decoder.emit(with_wide_vectors([transfer](Warp& warp) { load_weak<decltype(size)::value>(warp, transfer); }));
  });
}

/// `prepare(lane, place)` runs before each lane's write.
template <class Size, class Prepare>
void store_each(Warp& warp, const Move& store, Size size, Accessor& accessor, Prepare prepare) {
  const PerLane<uint64_t> addresses = addresses_of(warp, store.address);
  PerLane<Payload::Bytes> bytes;
  store.payload.gather(warp, bytes);
  for (const int lane : Lanes{warp.active()}) {
    const Place place = accessor.locate(lane, addresses[lane], size, size, true);
    prepare(lane, place);
    Payload::Bytes marks;
    if (const Origin* origin = warp.has_marks() ? store.payload.gather_marks(warp, lane, marks) : nullptr)
        [[unlikely]] {
      accessor.write(lane, place, bytes[lane].data(), size, marks.data(), *origin);
    } else {
      accessor.write(lane, place, bytes[lane].data(), size);
    }
  }
}

void store(Decoder& decoder) {
  if (decoder.take("async")) {
    decode_asynchronous_store(decoder, false);
    return;
  }
  const bool is_volatile = decoder.take("volatile");
  const Semantics semantics = take_order(decoder, is_volatile);
  const Space space = decoder.take_space();
  take_cache_hints(decoder);
  const Move transfer{.address = decoder.address(0, space),
                      .payload = Payload(decoder).source(decoder, 1),
                      .access = {.space = space, .scope = semantics.scope},
                      .semantics = semantics};
  if (semantics.is_strong) {
    decoder.emit([=](Warp& warp) {
      Accessor accessor(warp, transfer.access);
      store_each(warp, transfer, transfer.payload.bytes(), accessor, [&](int lane, const Place& place) {
        const bool is_flag =
            !is_volatile || place.region->space != Space::shared || warp.order.has_fenced_since_barrier(lane);
        accessor.set_strength(is_flag ? Strength::strong : Strength::plain_volatile);
        semantics.publish(warp, lane, place, false);
      });
    });
    return;
  }
  with_size(transfer.payload.bytes(), [&](auto size) {
    decoder.emit([transfer, size](Warp& warp) {
      Accessor accessor(warp, transfer.access);
      store_each(warp, transfer, size, accessor, [](int /*lane*/, const Place& /*place*/) {});
    });
  });
}

void convert_address(Decoder& decoder) {
  const bool to_space = decoder.take("to");
  const uint64_t window = window_of(decoder.take_space());
  decoder.require(decoder.take_type().bits == 64);
  // An address of another space stays as it is, so that its use can be named.
  lanewise(decoder, [=](uint64_t address) -> uint64_t {
    if (to_space) {
      return (address >> window_shift) == (window >> window_shift) ? address - window : address;
    }
    return window == 0 ? address : (address & UINT32_MAX) + window;
  });
}

void test_space(Decoder& decoder) {
  const Space space = decoder.take_space();
  const Slot address = decoder.source(1, ptx::b64);
  decoder.emit([=, result = decoder.result(0, ptx::pred)](Warp& warp) {
    for (const int lane : Lanes{warp.active()}) {
      const uint64_t value = warp.get(address, lane);
      const uint32_t block = static_cast<uint32_t>(value) >> rank_shift;
      const bool is_elsewhere =
          space == Space::shared && block != 0 && block != static_cast<uint32_t>(warp.block().rank) + 1;
      warp.set(result, lane, to_word((value >> window_shift) == (window_of(space) >> window_shift) && !is_elsewhere));
    }
  });
}

void map_address(Decoder& decoder) {
  decoder.take_space();  // Either way, the rank is in the same bits.
  with_word(decoder.take_type().bits, [&]<class T>(T) {
    lanewise(decoder, [](T address, uint32_t rank) -> T {
      return (address & ~(T{0xFF} << rank_shift)) | (((rank + 1) & 0xFF) << rank_shift);
    });
  });
}

void get_rank(Decoder& decoder) {
  decoder.take_space();
  const Slot address = decoder.source(1, decoder.take_type());
  decoder.emit([address, result = decoder.result(0, ptx::b32)](Warp& warp) {
    for (const int lane : Lanes{warp.active()}) {
      const uint32_t block = static_cast<uint32_t>(warp.get(address, lane)) >> rank_shift;
      warp.set(result, lane, block == 0 ? warp.block().rank : block - 1);
    }
  });
}

/// These only advise the caches, and cannot fault.
void advise(Decoder& decoder) {
  decoder.take_space();
  decoder.take_one_of({"L1", "L2", "L2::evict_last", "L2::evict_normal", "tensormap"});
  decoder.take_all_operands();
}

void create_policy(Decoder& decoder) {
  decoder.choose({"fractional", "range", "cvt"});
  decoder.take_one_of({"L2::evict_unchanged"});
  take_cache_hints(decoder);
  decoder.take_type();
  advise(decoder);
  per_lane(decoder, ptx::b64, {}, [](const Values& /*none*/) -> Wide { return 0; });
}

}  // namespace

void add_loads_and_stores(InstructionSet& set) {
  set.insert({{"ld", load},
              {"ldu", load},
              {"st", store},
              {"cvta", convert_address},
              {"isspacep", test_space},
              {"mapa", map_address},
              {"getctarank", get_rank},
              {"prefetch", advise},
              {"prefetchu", advise},
              {"applypriority", advise},
              {"createpolicy", create_policy}});
}

}  // namespace tiletune::emulator
