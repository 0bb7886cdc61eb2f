#include "tuner/emulator/instructions/special_registers.hpp"

#include "tuner/emulator/grid.hpp"

namespace tiletune::emulator {
namespace {

using Scalar = uint64_t (*)(const Warp&, int);
using Coordinate = int64_t (*)(const Warp&, int lane, int axis);

const Numbering& shape(const Warp& warp) { return warp.grid().numbering(); }

int64_t thread_index(const Warp& warp, int lane, int axis) {
  const Triple& size = shape(warp).block;
  auto index = static_cast<uint32_t>((warp.index() * warp_size) + lane);
  for (int lower = 0; lower < axis; ++lower) {
    index /= static_cast<uint32_t>(size[lower]);
  }
  return index < size[axis] ? index : index % size[axis];
}

const std::map<std::string_view, Coordinate>& vectors() {
  static const std::map<std::string_view, Coordinate> all{
      {"%tid", thread_index},
      {"%ntid", [](const Warp& warp, int, int axis) { return shape(warp).block[axis]; }},
      {"%ctaid", [](const Warp& warp, int, int axis) { return warp.block().index[axis]; }},
      {"%nctaid", [](const Warp& warp, int, int axis) { return shape(warp).grid[axis]; }},
      {"%clusterid",
       [](const Warp& warp, int, int axis) { return warp.block().index[axis] / shape(warp).cluster[axis]; }},
      {"%nclusterid",
       [](const Warp& warp, int, int axis) { return shape(warp).grid[axis] / shape(warp).cluster[axis]; }},
      {"%cluster_ctaid",
       [](const Warp& warp, int, int axis) { return warp.block().index[axis] % shape(warp).cluster[axis]; }},
      {"%cluster_nctaid", [](const Warp& warp, int, int axis) { return shape(warp).cluster[axis]; }}};
  return all;
}

/// Time passes with the instructions that have run, and with every look at it.
uint64_t now(const Warp& warp, int /*lane*/) { return warp.grid().machine().clock += 32; }

uint64_t high_word_of_now(const Warp& warp, int lane) { return now(warp, lane) >> 32; }

uint64_t multiprocessor(const Warp& warp, int /*lane*/) {
  const uint64_t block =
      ((warp.thread(0).cluster - shape(warp).first_cluster) * volume_of(shape(warp).cluster)) + warp.block().rank;
  return block % warp.grid().machine().card.multiprocessors;
}

const std::map<std::string_view, Scalar>& scalars() {
  using W = const Warp&;
  static const std::map<std::string_view, Scalar> all{
      {"%laneid", [](W, int lane) -> uint64_t { return lane; }},
      {"%lanemask_eq", [](W, int lane) -> uint64_t { return lane_bit(lane); }},
      {"%lanemask_lt", [](W, int lane) { return ptx::low_bits(lane); }},
      {"%lanemask_le", [](W, int lane) { return ptx::low_bits(lane + 1); }},
      {"%lanemask_ge", [](W, int lane) { return ~ptx::low_bits(lane); }},
      {"%lanemask_gt", [](W, int lane) { return ~ptx::low_bits(lane + 1); }},
      {"%warpid", [](W warp, int) -> uint64_t { return warp.index(); }},
      {"%nwarpid", [](W warp, int) -> uint64_t { return warp.grid().machine().card.warps_per_multiprocessor; }},
      {"%smid", multiprocessor},
      {"%nsmid", [](W warp, int) -> uint64_t { return warp.grid().machine().card.multiprocessors; }},
      {"%gridid", [](W warp, int) -> uint64_t { return shape(warp).first_cluster; }},
      {"%cluster_ctarank", [](W warp, int) -> uint64_t { return warp.block().rank; }},
      {"%cluster_nctarank", [](W warp, int) -> uint64_t { return volume_of(shape(warp).cluster); }},
      {"%is_explicit_cluster",
       [](W warp, int) -> uint64_t {
         return warp.grid().config().cluster || warp.grid().kernel().declaration().bounds.required_cluster ? UINT32_MAX
                                                                                                           : 0;
       }},
      {"%dynamic_smem_size", [](W warp, int) -> uint64_t { return warp.grid().config().shared_bytes; }},
      {"%total_smem_size",
       [](W warp, int) -> uint64_t {
         return (warp.grid().config().shared_bytes + warp.grid().kernel().static_shared_bytes() + 127) / 128 * 128;
       }},
      // The driver gives cooperative groups the address of their barrier in these two.
      {"%envreg1", [](W warp, int) { return warp.grid().workspace() >> 32; }},
      {"%envreg2", [](W warp, int) { return warp.grid().workspace(); }},
      {"%clock", now},
      {"%clock64", now},
      {"%clock_hi", high_word_of_now},
      {"%globaltimer", now},
      {"%globaltimer_lo", now},
      {"%globaltimer_hi", high_word_of_now}};
  return all;
}

}  // namespace

SpecialRegister special_register(std::string_view name) {
  if (const auto scalar = scalars().find(name); scalar != scalars().end()) {
    return scalar->second;
  }
  const size_t dot = name.find('.');
  const auto vector = vectors().find(name.substr(0, dot));
  const int axis = name.back() - 'x';
  if (vector == vectors().end() || dot + 2 != name.size() || axis < 0 || axis > 2) {
    return {};
  }
  return [coordinate = vector->second, axis](const Warp& warp, int lane) { return coordinate(warp, lane, axis); };
}

}  // namespace tiletune::emulator
