#include <fmt/core.h>

#include <algorithm>

#include "tuner/emulator/instructions/memory/mbarriers.hpp"
#include "tuner/emulator/instructions/rounding.hpp"
#include "tuner/emulator/tensor_map.hpp"

// cp.async.bulk and cp.reduce.async.bulk, with or without a tensor map. As with cp.async, the bytes move at once.
namespace tiletune::emulator {
namespace {

using ptx::b32;

constexpr int64_t chunk = 16;

/// The side of a copy that is not the block's own tile: plain bytes, or a box of a tensor.
struct FarSide {
  Address address;
  Slot size;
  std::vector<Slot> coordinates;
  std::vector<Slot> offsets;
  bool is_im2col = false;
};

struct Bulk {
  Address tile;
  FarSide far;
  std::optional<Address> barrier;
  std::optional<Slot> multicast;
  Combiner combiner;
  Type type;
};

/// Where the bytes of one lane's copy are, outside the tile.
struct Extent {
  std::vector<BoxRow> rows;
  int64_t row_bytes = 0;
  uint32_t swizzle_bytes = 16;
  size_t tile_alignment = 16;
  Type type;
  bool fills_with_nan = false;
  bool rounds_to_tf32 = false;

  [[nodiscard]] int64_t bytes() const { return row_bytes * std::ssize(rows); }

  /// Calls `visit(in_tile, address, present)` for each 16 bytes, of which the first `present` are in the tensor.
  template <class Visit>
  void for_each_chunk(uint64_t tile, Visit visit) const {
    for (const BoxRow& row : rows) {
      for (int64_t at = -row.outside; at < row_bytes - row.outside; at += chunk, tile += chunk) {
        visit(swizzled(tile, swizzle_bytes), row.address + at,
              at < 0 ? 0 : std::clamp<int64_t>(row.inside - at, 0, chunk));
      }
    }
  }
};

TensorMap read_map(Warp& warp, int lane, uint64_t address) {
  Accessor accessor(warp, {});
  const Place place = accessor.read(lane, address, TensorMap::bytes, 64);
  if (place.region->space == Space::local || place.region->space == Space::shared) {
    warp.fail(Status::crashed, "wrong memory space", lane,
              "has a tensor map in local or shared memory; pass it as const __grid_constant__");
  }
  TensorMap map;
  std::memcpy(static_cast<void*>(&map), place.bytes, sizeof map);
  if (const std::optional<std::string> rule = map.broken_rule()) {
    warp.fail(Status::crashed, "bad tensor map", lane, "uses one that is not valid: " + *rule);
  }
  const bool is_padded = map.swizzle != 0 && map.box[0] * map.element_bytes() < static_cast<int>(map.swizzle_bytes());
  if (map.interleave != 0 || map.element == TensorMap::f32_ftz || map.element == TensorMap::tf32_ftz || is_padded) {
    warp.fail(Status::unverified, "not emulated", lane,
              "uses a tensor map that is interleaved, flushes subnormals, or has rows shorter than its swizzle");
  }
  return map;
}

Type type_of(const TensorMap& map) {
  constexpr std::array<const char*, TensorMap::elements> names{"u8",  "u16", "u32", "s32",  "u64", "s64", "f16",
                                                               "f32", "f32", "f64", "bf16", "f32", "f32"};
  return ptx::type_named(names.at(map.element)).value_or(Type());
}

Extent extent_of(Warp& warp, int lane, const Bulk& bulk) {
  const FarSide& far = bulk.far;
  const uint64_t address = addresses_of(warp, far.address)[lane];
  if (far.coordinates.empty()) {
    const auto bytes = static_cast<int64_t>(warp.get(far.size, lane));
    if (bytes % chunk != 0) {
      warp.fail(Status::crashed, "bad copy", lane,
                fmt::format("asks a bulk copy for {} bytes, which is no multiple of 16", bytes));
    }
    return {.rows = {{.address = address, .inside = bytes}}, .row_bytes = bytes, .type = bulk.type};
  }
  const TensorMap map = read_map(warp, lane, address);
  std::vector<int32_t> start;
  std::vector<uint16_t> offsets;
  std::ranges::transform(far.coordinates, std::back_inserter(start),
                         [&](const Slot& slot) { return static_cast<int32_t>(warp.get(slot, lane)); });
  std::ranges::transform(far.offsets, std::back_inserter(offsets),
                         [&](const Slot& slot) { return static_cast<uint16_t>(warp.get(slot, lane)); });
  if (std::ssize(start) != map.rank() || far.is_im2col != (map.is_im2col != 0) ||
      int64_t{start[0]} * map.element_bytes() % chunk != 0) {
    warp.fail(Status::crashed, "bad box", lane,
              "needs the map's own mode, and one coordinate for each of its axes, the first on a 16-byte boundary");
  }
  return {.rows = rows_of_box(map, start, offsets),
          .row_bytes = int64_t{map.box[0]} * map.element_bytes(),
          .swizzle_bytes = map.swizzle_bytes(),
          .tile_alignment = 128,
          .type = type_of(map),
          .fills_with_nan = map.fills_with_nan != 0,
          .rounds_to_tf32 = map.element == TensorMap::tf32};
}

/// For the maps that change what they load.
void load_converted(Accessor& writer, int lane, const Place& to, const Place& from, int64_t present,
                    const Extent& extent) {
  std::array<uint32_t, 4> words{};
  words.fill(extent.fills_with_nan ? 0x7FF77FF7 : 0);
  std::copy_n(from.bytes, present, reinterpret_cast<std::byte*>(words.data()));
  for (uint32_t& word : std::span(words).first(extent.rounds_to_tf32 ? present / 4 : 0)) {
    word = round_to(ptx::format::tf32, value_of(word, ptx::format::f32)) << 13;
  }
  from.is_written(present) ? writer.write(lane, to, reinterpret_cast<const std::byte*>(words.data()), chunk)
                           : writer.copy(lane, to, from, present, chunk);
}

void load_into(Warp& warp, int lane, const Extent& extent, uint64_t tile, uint64_t barrier_address) {
  BarrierUse barrier(warp, lane, barrier_address, Space::cluster_shared);
  const Epoch until = barrier.begin_copy();
  Accessor writer(warp, {.space = Space::cluster_shared, .through_async_proxy = true}, until);
  Accessor reader(warp, {.space = Space::global}, until);
  writer.locate(lane, tile, chunk, extent.tile_alignment, true);
  if (&writer.owner() != &barrier.owner()) {
    warp.fail(Status::crashed, "bad copy", lane, "loads into one block, and signals an mbarrier of another");
  }
  extent.for_each_chunk(tile, [&](uint64_t in_tile, uint64_t address, int64_t present) {
    const Place to = writer.locate(lane, in_tile, chunk, chunk, true);
    const Place from = present > 0 ? reader.read(lane, address, present, chunk) : Place{};
    extent.fills_with_nan || extent.rounds_to_tf32 ? load_converted(writer, lane, to, from, present, extent)
                                                   : writer.copy(lane, to, from, present, chunk);
  });
  barrier.complete_bytes(extent.bytes());
}

void load(Warp& warp, int lane, const Bulk& bulk, const Address& barrier_operand) {
  const Extent extent = extent_of(warp, lane, bulk);
  const uint64_t tile = addresses_of(warp, bulk.tile)[lane] & UINT32_MAX;
  const uint64_t barrier = addresses_of(warp, barrier_operand)[lane] & UINT32_MAX;
  if (!bulk.multicast) {
    load_into(warp, lane, extent, tile, barrier);
    return;
  }
  for (const int rank : Lanes{static_cast<uint32_t>(warp.get(*bulk.multicast, lane))}) {
    const auto in_block = [&](uint64_t address) {
      return (address & ptx::low_bits(rank_shift)) | (uint64_t{rank + 1U} << rank_shift);
    };
    load_into(warp, lane, extent, in_block(tile), in_block(barrier));
  }
}

/// To global memory, or with a barrier to another block.
void store(Warp& warp, int lane, const Bulk& bulk) {
  const Extent extent = extent_of(warp, lane, bulk);
  std::optional<BarrierUse> barrier;
  std::array until{warp.order.epoch(Actor::bulk_read, 0), warp.order.epoch(Actor::bulk_write, 0)};
  if (bulk.barrier) {
    until.fill(
        barrier.emplace(warp, lane, addresses_of(warp, *bulk.barrier)[lane], Space::cluster_shared).begin_copy());
  } else {
    warp.last_bulk_store[lane] = until[0].clock;
  }
  const Combine combine = bulk.combiner ? bulk.combiner(extent.type) : nullptr;
  Accessor reader(warp, {.space = Space::shared, .through_async_proxy = true}, until[0]);
  Accessor writer(warp,
                  {.space = barrier ? Space::cluster_shared : Space::global,
                   .strength = combine ? Strength::strong : Strength::weak},
                  until[1]);
  const uint64_t tile = addresses_of(warp, bulk.tile)[lane];
  reader.locate(lane, tile, chunk, extent.tile_alignment, false);
  extent.for_each_chunk(tile, [&](uint64_t in_tile, uint64_t address, int64_t present) {
    if (present == 0) {
      return;
    }
    const Place from = reader.read(lane, in_tile, present, chunk);
    const Place to = writer.locate(lane, address, present, chunk, true);
    combine&& from.is_written(present)
        ? reduce_into(writer, lane, to, from.bytes, present, extent.type.bytes(), combine)
        : writer.copy(lane, to, from, present, present);
  });
  if (barrier) {
    barrier->complete_bytes(extent.bytes());
  }
}

FarSide decode_far_side(Decoder& decoder, size_t index, Space space, int rank, size_t& next) {
  if (rank == 0) {
    return {.address = decoder.address(index, space), .size = decoder.source(next++, b32, Role::address)};
  }
  FarSide far{.address = decoder.address(index, Space::generic),
              .is_im2col = decoder.take_one_of({"tile", "im2col", "im2col_no_offs"}) > 0};
  const std::vector<ptx::Operand>& parts = decoder.operand(index).items;
  if (parts.size() != 2 || std::ssize(parts[1].items) != rank) {
    decoder.reject("a tensor needs a map and one coordinate for each axis");
  }
  for (const ptx::Operand& coordinate : parts[1].items) {
    far.coordinates.push_back(decoder.source(coordinate, b32, Role::address));
  }
  return far;
}

void decode_transfer(Decoder& decoder, bool reduces, int rank) {
  const Space to = decoder.take_space();
  const Space from = decoder.take_space();
  const bool loads = from == Space::global;
  const bool has_offsets = decoder.has("im2col");
  decoder.require((loads ? to == Space::shared || to == Space::cluster_shared : from == Space::shared) &&
                  !(loads && reduces) &&
                  decoder.take(to == Space::global ? "bulk_group" : "mbarrier::complete_tx::bytes"));
  size_t next = 2;
  Bulk bulk{.tile = decoder.address(loads ? 0 : 1, Space::shared),
            .far = decode_far_side(decoder, loads ? 1 : 0, loads ? from : to, rank, next)};
  if (to != Space::global) {
    bulk.barrier = decoder.address(next++, to);
  }
  if (has_offsets) {
    decoder.require(rank >= 3);
    bulk.far.offsets = decoder.sources(next++, rank - 2, ptx::untyped(16), Role::address);
  }
  if (loads && decoder.take("multicast::cluster")) {
    bulk.multicast = decoder.source(next, ptx::untyped(16), Role::address);
  }
  if (reduces) {
    bulk.combiner = take_combiner(decoder);
    bulk.type = rank == 0 ? decoder.take_type() : b32;
    decoder.require(bulk.type.bits >= 16 && bulk.type.bits <= 64);
  }
  decoder.emit([=](Warp& warp) {
    for (const int lane : Lanes{warp.active()}) {
      loads&& bulk.barrier ? load(warp, lane, bulk, *bulk.barrier) : store(warp, lane, bulk);
    }
  });
}

/// What tensormap.replace does with a value, for an axis.
using Replace = void (*)(TensorMap&, size_t axis, uint64_t value);

void replace_field(Decoder& decoder) {
  constexpr std::array<Replace, 10> fields{
      [](TensorMap& map, size_t, uint64_t value) { map.base = value; },
      [](TensorMap& map, size_t, uint64_t value) { map.last_axis = value; },
      [](TensorMap& map, size_t axis, uint64_t value) { map.box.at(axis) = value; },
      [](TensorMap& map, size_t axis, uint64_t value) { map.last_index.at(axis) = value - 1; },
      [](TensorMap& map, size_t axis, uint64_t value) {
        map.stride_bytes.at(std::min<size_t>(axis, 3)) = axis < 4 ? value : map.stride_bytes[3];
      },
      [](TensorMap& map, size_t axis, uint64_t value) { map.steps.at(axis) = value; },
      [](TensorMap& map, size_t, uint64_t value) { map.element = value; },
      [](TensorMap& map, size_t, uint64_t value) { map.interleave = value; },
      [](TensorMap& map, size_t, uint64_t value) { map.swizzle = value; },
      [](TensorMap& map, size_t, uint64_t value) { map.fills_with_nan = value; }};
  const Replace replace =
      fields.at(decoder.choose({"global_address", "rank", "box_dim", "global_dim", "global_stride", "element_stride",
                                "elemtype", "interleave_layout", "swizzle_mode", "fill_mode"}));
  const int64_t axis = decoder.operand_count() > 2 ? decoder.constant(1) : 0;
  decoder.require(decoder.take("tile") && decoder.take("b1024") && axis >= 0 && axis < TensorMap::most_axes);
  decoder.emit([=, address = decoder.address(0, decoder.take_space()),
                value = decoder.source(decoder.operand_count() - 1, decoder.take_type(), Role::address)](Warp& warp) {
    const PerLane<uint64_t> addresses = addresses_of(warp, address);
    Accessor accessor(warp, {.space = address.space});
    for (const int lane : Lanes{warp.active()}) {
      const Place place = accessor.read(lane, addresses[lane], TensorMap::bytes, 64);
      TensorMap map;
      std::memcpy(static_cast<void*>(&map), place.bytes, sizeof map);
      replace(map, axis, warp.get(value, lane));
      accessor.write(lane, place, reinterpret_cast<const std::byte*>(&map), sizeof map);
    }
  });
}

/// The warp copies a map from shared to global memory, and releases it.
void publish_map(Decoder& decoder) {
  const Semantics semantics = take_semantics(decoder);
  decoder.require(decoder.take_space() == Space::global && decoder.take_space() == Space::shared &&
                  decoder.take("tensormap::generic") && decoder.take("sync") && decoder.take("aligned") &&
                  decoder.constant(2) == TensorMap::bytes);
  decoder.emit(
      [semantics, to = decoder.address(0, Space::global), from = decoder.address(1, Space::shared)](Warp& warp) {
        Accessor reader(warp, {.space = Space::shared});
        Accessor writer(warp, {.space = Space::global});
        for (uint64_t at = 0; at < TensorMap::bytes; at += chunk) {
          writer.copy(0, writer.locate(0, addresses_of(warp, to)[0] + at, chunk, chunk, true),
                      reader.read(0, addresses_of(warp, from)[0] + at, chunk, chunk), chunk, chunk);
        }
        VectorClock gathered;
        warp.order.release(all_lanes, gathered);
        warp.order.assume(all_lanes, std::move(gathered).snapshot());
        warp.order.fence_release(all_lanes, semantics.scope);
      },
      {.needs_whole_warp = true});
}

}  // namespace

void decode_bulk_copy(Decoder& decoder, bool reduces) {
  if (decoder.take("commit_group")) {
    decoder.emit([](Warp& warp) {
      warp.order.commit(Actor::bulk_read, warp.active());
      warp.order.commit(Actor::bulk_write, warp.active());
    });
    return;
  }
  if (decoder.take("wait_group")) {
    decoder.emit([only_reads = decoder.take("read"), pending = decoder.constant(0)](Warp& warp) {
      warp.order.wait(Actor::bulk_read, warp.active(), pending);
      warp.order.wait(Actor::bulk_write, only_reads ? 0 : warp.active(), pending);
    });
    return;
  }
  const int rank = decoder.take("tensor") ? 1 + decoder.choose({"1d", "2d", "3d", "4d", "5d"}) : 0;
  take_cache_hints(decoder);
  if (!decoder.take("prefetch")) {
    decode_transfer(decoder, reduces, rank);
    return;
  }
  // It only advises the cache.
  decoder.require(decoder.take("L2") && decoder.take_space() == Space::global);
  decoder.take_one_of({"tile", "im2col"});
  decoder.take_all_operands();
}

/// A block's shared memory goes when its last thread exits.
void finish_copies(Warp& warp, LaneMask lanes) {
  for (const int lane : Lanes{lanes}) {
    if (warp.last_bulk_store[lane] > warp.order.knowledge(lane).own[static_cast<int>(Actor::bulk_read)]) {
      warp.fail(Status::wrong, "use of an asynchronous operation before its wait", lane,
                "exits without waiting for its bulk store");
    }
  }
}

void add_tensor_map_updates(InstructionSet& set) {
  set["tensormap"] = [](Decoder& decoder) {
    decoder.choose({"replace", "cp_fenceproxy"}) == 0 ? replace_field(decoder) : publish_map(decoder);
  };
}

}  // namespace tiletune::emulator
