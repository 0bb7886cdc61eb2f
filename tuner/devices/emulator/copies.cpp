#include "tuner/devices/emulator/copies.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/arch/target.cuh"
#include "tuner/devices/emulator/accesses.hpp"
#include "tuner/devices/emulator/swizzle.hpp"

// cp.async and TMA. The bytes move at once, but belong to the copy until someone has waited for it.
namespace tiletune::emulator {
namespace {

constexpr int most_axes = 5;
constexpr int64_t chunk = 16;

struct TensorMap {
  std::byte* base;
  std::array<int64_t, most_axes> extents;
  std::array<int64_t, most_axes> stride_bytes;
  std::array<int16_t, most_axes> box;
  std::array<int16_t, most_axes> steps;
  int16_t rank;
  int16_t swizzle_bytes;

  [[nodiscard]] int64_t element_bytes() const { return stride_bytes[0]; }
  [[nodiscard]] int64_t row_bytes() const { return box[0] * element_bytes(); }
  [[nodiscard]] int64_t box_bytes() const {
    int64_t bytes = element_bytes();
    for (int axis = 0; axis < rank; ++axis) {
      bytes *= box[axis];
    }
    return bytes;
  }
};
static_assert(sizeof(TensorMap) <= 128);

const TensorMap& checked_map(const void* encoded, const void* tile, const int* at, int rank) {
  const auto& map = *static_cast<const TensorMap*>(encoded);
  machine.require_architecture(90, "TMA");
  check_space(tile, Space::shared, "TMA");
  check_alignment(tile, 128);
  check_alignment(map.base, chunk);
  if (rank != map.rank || at[0] * map.element_bytes() % chunk != 0) {
    machine.fail(Status::crashed, "bad box",
                 "needs one coordinate for each axis of the map, the first on a 16-byte boundary");
  }
  return map;
}

/// Calls `visit(shared, global, bytes)` for each 16 bytes of a box, of which the first `bytes` lie inside the tensor.
template <class Visit>
void for_each_chunk(const TensorMap& map, const void* tile, const int* at, Visit visit) {
  const uint32_t start = shared_address(tile);
  for (int64_t offset = 0, total = map.box_bytes(); offset < total; offset += chunk) {
    const int64_t column = (at[0] * map.element_bytes()) + (offset % map.row_bytes());
    int64_t inside = column < 0 ? 0 : std::clamp<int64_t>((map.extents[0] * map.element_bytes()) - column, 0, chunk);
    int64_t position = column;
    for (int64_t axis = 1, row = offset / map.row_bytes(); axis < map.rank; row /= map.box[axis++]) {
      const int64_t coordinate = at[axis] + (row % map.box[axis] * map.steps[axis]);
      inside = coordinate >= 0 && coordinate < map.extents[axis] ? inside : 0;
      position += coordinate * map.stride_bytes[axis];
    }
    visit(shared_pointer(swizzle(start + offset, map.swizzle_bytes)), map.base + position, inside);
  }
}

}  // namespace

void encode_tensor_map(const TensorMapRecipe& recipe, std::byte* base, void* map) {
  TensorMap encoded{.base = base,
                    .stride_bytes = {recipe.element_bytes},
                    .rank = static_cast<int16_t>(recipe.extents.size()),
                    .swizzle_bytes = static_cast<int16_t>(recipe.swizzle_bytes)};
  std::ranges::copy(recipe.extents, encoded.extents.begin());
  std::ranges::copy(recipe.stride_bytes, encoded.stride_bytes.begin() + 1);
  std::ranges::copy(recipe.box, encoded.box.begin());
  for (size_t axis = 0; axis < recipe.box.size(); ++axis) {
    encoded.steps.at(axis) = static_cast<int16_t>(recipe.step(axis));
  }
  std::memcpy(map, &encoded, sizeof encoded);
}

Moment end_of_open_group(Queue queue) {
  AsyncQueue& state = machine.unit().queues[static_cast<int>(queue)];
  if (state.actor < 0 && queue == Queue::products) {
    int& shared = machine.cube.planes[machine.current() / plane_size].products_actor;
    state.actor = shared = shared < 0 ? machine.new_actor("a wgmma") : shared;
  } else if (state.actor < 0) {
    state.actor = machine.new_actor(queue == Queue::copies ? "a cp.async" : "a TMA store");
  }
  return {.cube = machine.ordering.cube(), .clock = state.committed + 1, .actor = static_cast<uint16_t>(state.actor)};
}

void calls::commit(Queue queue) { ++machine.unit().queues[static_cast<int>(queue)].committed; }

void calls::wait(Queue queue, int pending) {
  Unit& unit = machine.unit();
  const AsyncQueue& state = unit.queues[static_cast<int>(queue)];
  if (state.actor < 0 || state.committed <= static_cast<uint32_t>(pending)) {
    return;
  }
  const uint32_t done = state.committed - pending;
  machine.ordering.learn(machine.current(), state.actor, done);
  if (queue == Queue::products) {
    std::erase_if(unit.busy_sums, [&](const BusySums& busy) { return busy.group <= done; });
    unit.products_fenced = unit.products_fenced && !unit.busy_sums.empty();
  }
}

void calls::fence_async_proxy() { machine.unit().proxy_fenced = machine.ordering.tick(machine.current()); }

void calls::copy_async(void* to, const void* from, int bytes, int present) {
  machine.called_from(__builtin_return_address(0));
  const Moment until = end_of_open_group(Queue::copies);
  check_space(to, Space::shared, "cp.async");
  check_alignment(to, bytes);
  check_alignment(from, bytes);
  check_access(to, bytes, {.writes = true, .until = until});
  if (present < 0 || present > bytes) {
    machine.fail(Status::crashed, "bad copy", fmt::format("asks cp.async for {} of {} bytes", present, bytes));
  }
  std::memset(to, 0, bytes);
  if (present > 0) {
    check_space(from, Space::global, "cp.async");
    check_access(from, present, {.reads = true, .until = until});
    std::memcpy(to, from, present);
  }
}

void calls::load_box(void* to, const void* map, const int* at, int rank, void* barrier) {
  machine.called_from(__builtin_return_address(0));
  const TensorMap& tensor = checked_map(map, to, at, rank);
  const Moment until = complete_bytes(barrier, tensor.box_bytes());
  check_access(to, tensor.box_bytes(), {.writes = true, .until = until, .async_proxy = true});
  for_each_chunk(tensor, to, at, [&](std::byte* shared, const std::byte* global, int64_t inside) {
    std::memset(shared, 0, chunk);
    if (inside > 0) {
      check_access(global, inside, {.reads = true, .until = until});
      std::memcpy(shared, global, inside);
    }
  });
}

void calls::store_box(const void* from, const void* map, const int* at, int rank) {
  machine.called_from(__builtin_return_address(0));
  const TensorMap& tensor = checked_map(map, from, at, rank);
  const Moment until = end_of_open_group(Queue::box_stores);
  for_each_chunk(tensor, from, at, [&](const std::byte* shared, std::byte* global, int64_t inside) {
    if (inside > 0) {
      check_access(shared, inside, {.reads = true, .until = until, .async_proxy = true});
      check_access(global, inside, {.writes = true, .until = until});
      std::memcpy(global, shared, inside);
    }
  });
}

}  // namespace tiletune::emulator
