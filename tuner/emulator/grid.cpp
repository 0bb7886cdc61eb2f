#include "tuner/emulator/grid.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/arch/target.cuh"
#include "tuner/emulator/module.hpp"

namespace tiletune::emulator {
namespace {

constexpr int64_t steps_per_turn = 4096;
/// A cluster that polls for this many rounds, and changes nothing, lets others in.
constexpr int patience = 16;
/// After this many polls in vain, with no room for more clusters, the wait is endless.
constexpr int64_t most_idle_polls = 1 << 18;
constexpr int64_t workspace_bytes = 256;

Region shared_region(std::string name, uint32_t address, size_t bytes) {
  const Memory storage(new std::byte[(2 * bytes) + 1], std::default_delete<std::byte[]>());
  return {.name = std::move(name),
          .space = Space::shared,
          .address = address,
          .size = bytes,
          .bytes = storage.get(),
          .written = storage.get() + bytes,
          .storage = storage};
}

}  // namespace

void Machine::launch(Kernel& kernel, const LaunchConfig& config) {
  if (const std::optional<LaunchRefusal> refusal = refusal_of(card, kernel, config)) {
    throw Fault(Status::crashed, "a card would refuse the launch: " + refusal->reason);
  }
  Grid(*this, kernel, config).run();
}

Grid::Grid(Machine& machine, Kernel& kernel, const LaunchConfig& config)
    : machine_(machine),
      kernel_(kernel),
      config_(config),
      before_(machine.last_launch),
      numbering_{.module = &kernel.module(),
                 .first_cluster = machine.next_cluster,
                 .grid = config.grid,
                 .block = config.block,
                 .cluster = cluster_size(kernel, config)},
      warps_per_block_(static_cast<int>(ceil_div(volume_of(config.block), warp_size))),
      clusters_(volume_of(config.grid) / volume_of(numbering_.cluster)),
      most_resident_(
          std::max<int64_t>(int64_t{machine.card.multiprocessors} *
                                resident_blocks(machine.card, kernel, volume_of(config.block), config.shared_bytes) /
                                volume_of(numbering_.cluster),
                            1)) {
  machine.last_launch = numbering_;
  VectorClock start;
  start.first_unordered =
      config.is_dependent && before_.module != nullptr ? before_.first_cluster : numbering_.first_cluster;
  start_ = std::move(start).snapshot();
  if (config.is_cooperative) {
    workspace_ = map_private(workspace_bytes);
    machine.global.add_buffer("the grid's barrier", {workspace_.get(), workspace_bytes}, true);
  }
}

Grid::~Grid() { machine_.global.remove(workspace()); }

void Grid::build(Cluster& cluster) {
  for (int rank = 0; rank < volume_of(numbering_.cluster); ++rank) {
    Block& block = cluster.blocks.emplace_back();
    block.cluster = &cluster;
    block.rank = rank;
    for (int index = 0; index < warps_per_block_; ++index) {
      block.warps.emplace_back(*this, block, index);
    }
    for (const Kernel::SharedVariable& variable : kernel_.shared_variables()) {
      block.shared.add(shared_region(variable.name, variable.address, variable.bytes));
    }
    block.shared.add(shared_region("dynamic shared memory", kernel_.dynamic_shared_address(), config_.shared_bytes));
  }
}

bool Grid::has_room() const { return std::ssize(resident_) < most_resident_ && std::ssize(out_of_reach_) < clusters_; }

std::list<Cluster>::iterator Grid::admit() {
  if (spare_.empty()) {
    build(spare_.emplace_back());
  }
  resident_.splice(resident_.end(), spare_, spare_.begin());
  Cluster& cluster = resident_.back();
  cluster.serial = machine_.next_cluster++;
  cluster.live_blocks = static_cast<int>(cluster.blocks.size());
  cluster.memory_barriers = 0;
  cluster.gathered = {};
  cluster.stored_marks.clear();
  out_of_reach_.push_back(false);
  for (Block& block : cluster.blocks) {
    block.index = numbering_.block_index(cluster.serial, block.rank);
    block.live_warps = warps_per_block_;
    block.steps = 0;
    block.barriers = {};
    block.memory_barriers.clear();
    block.at_product.assign(ceil_div(warps_per_block_, warpgroup_size), 0);
    block.spare_registers = 0;
    block.exited = {};
    block.visits.clear();
    for (auto& [address, region] : block.shared) {
      std::fill_n(region.bytes, region.size, std::byte{0xFF});
      std::fill_n(region.written, region.size, std::byte{0});
    }
    for (Warp& warp : block.warps) {
      const int64_t threads = volume_of(config_.block) - (int64_t{warp.index()} * warp_size);
      warp.start(static_cast<LaneMask>(ptx::low_bits(static_cast<int>(threads))), start_);
    }
  }
  return std::prev(resident_.end());
}

void Grid::note_poll(const Warp& warp, bool is_repeated) {
  polls_in_round_ = std::max(polls_in_round_, is_repeated ? patience : 1);
  if (is_repeated) {
    ++idle_polls_;
    const Epoch now = warp.order.epoch(Actor::thread, warp.active());
    last_poll_ = {.cluster = now.cluster, .lanes = now.lanes, .site = warp.instruction().site, .row = now.row};
  }
}

void Grid::retire(Block& block) {
  note_progress();
  const Knowledge at_exit{.thread = block.warps.front().thread(0), .told = block.exited.snapshot()};
  for (const Stamp& visit : block.visits) {
    if (const LaneMask late = visit.lanes & ~at_exit.passed(visit.epoch()); late != 0) {
      throw Fault(
          Status::wrong,
          fmt::format("early exit: at {}, {} uses the shared memory of the block of rank {}, which exits with no "
                      "cluster barrier after that",
                      where(visit), who({.cluster = visit.cluster, .lanes = late, .row = visit.row}), block.rank));
    }
  }
  if (Cluster& cluster = *block.cluster; --cluster.live_blocks == 0) {
    out_of_reach_[cluster.serial - numbering_.first_cluster] = !flags_.has_publisher(cluster.serial);
  }
}

int64_t Grid::run_round(Cluster& cluster) {
  int64_t steps = 0;
  for (Block& block : cluster.blocks) {
    for (Warp& warp : block.warps) {
      const int64_t taken = warp.run(steps_per_turn);
      steps += taken;
      machine_.clock += taken;
      block.steps += taken;
      if (block.steps > config_.steps_per_block && warp.live() != 0) {
        warp.fail(Status::timeout, "hang", first_lane(warp.groups().back().lanes),
                  "is still running after far more steps than the problem needs");
      }
    }
  }
  return steps;
}

bool Grid::run_until_stalled(Cluster& cluster) {
  for (int waited = 0; cluster.live_blocks > 0;) {
    const uint64_t before = progress_;
    polls_in_round_ = 0;
    const bool has_run = run_round(cluster) > 0;
    waited = progress_ != before ? 0 : waited + polls_in_round_;
    if (has_run && waited < patience) {
      continue;
    }
    if (idle_polls_ > most_idle_polls && (!has_run || !has_room())) {
      has_run ? report_endless_wait() : report_deadlock(cluster);
    }
    // mbarrier.try_wait gives up after a while, and a kernel may count on that.
    int timed_out = 0;
    for (Block& block : cluster.blocks) {
      timed_out += static_cast<int>(
          std::ranges::count_if(block.warps, [](Warp& warp) { return warp.wake_all(Wait::mbarrier); }));
    }
    idle_polls_ += timed_out;
    if (!has_run && timed_out == 0) {
      report_deadlock(cluster);
    }
    if (has_run) {
      return false;
    }
  }
  return true;
}

void Grid::run() {
  for (auto next = resident_.end(); !resident_.empty() || std::ssize(out_of_reach_) < clusters_;) {
    if (next == resident_.end()) {
      // All that are resident have had their turn, and wait.
      next = has_room() ? admit() : resident_.begin();
    }
    if (run_until_stalled(*next)) {
      spare_.splice(spare_.end(), resident_, next);
      next = resident_.begin();
    } else {
      ++next;
    }
  }
}

}  // namespace tiletune::emulator
