#include <fmt/format.h>

#include "kernels/arch/target.cuh"
#include "tuner/emulator/grid.hpp"
#include "tuner/emulator/module.hpp"

// How findings name threads and places, and those that are about a whole grid.
namespace tiletune::emulator {
namespace {

Triple position_in(const Triple& size, int64_t index) {
  return {index % size[0], index / size[0] % size[1], index / size[0] / size[1]};
}

/// As many coordinates as the launch has.
std::string coordinates(const Triple& position, const Triple& size) {
  if (size[2] > 1) {
    return fmt::format("({})", fmt::join(position, ", "));
  }
  return size[1] > 1 ? fmt::format("({}, {})", position[0], position[1]) : std::to_string(position[0]);
}

std::string what_is_awaited(const Warp::Group& group) {
  switch (group.wait) {
    case Wait::barrier:
      return "a barrier";
    case Wait::mbarrier:
      return "an mbarrier";
    case Wait::cluster:
      return "the cluster's barrier";
    default:
      return std::string(group.last->opcode);
  }
}

}  // namespace

Triple Numbering::block_index(uint32_t serial, int rank) const {
  const Triple outer =
      position_in({grid[0] / cluster[0], grid[1] / cluster[1], grid[2] / cluster[2]}, serial - first_cluster);
  const Triple inner = position_in(cluster, rank);
  return {(outer[0] * cluster[0]) + inner[0], (outer[1] * cluster[1]) + inner[1], (outer[2] * cluster[2]) + inner[2]};
}

std::string Numbering::who(const Epoch& epoch) const {
  const auto warps = static_cast<int>(ceil_div(volume_of(block), warp_size));
  const Actor actor = actor_of(epoch.row);
  const int warp = warp_of(epoch.row) % warps;
  const std::string of_block =
      "of block " +
      coordinates(block_index(epoch.cluster, actor == Actor::mbarrier ? 0 : warp_of(epoch.row) / warps), grid);
  if (actor == Actor::mbarrier) {
    return fmt::format("a bulk load {}{}", volume_of(cluster) > 1 ? "in the cluster " : "", of_block);
  }
  if (actor == Actor::product) {
    return fmt::format("a wgmma of warps {} to {} {}", warp, warp + warpgroup_size - 1, of_block);
  }
  constexpr std::array work{"", "", "a cp.async of ", "a bulk store of ", "a bulk store of "};
  return fmt::format("{}thread {} in warp {} {}", work.at(static_cast<size_t>(actor)),
                     coordinates(position_in(block, (warp * warp_size) + first_lane(epoch.lanes)), block), warp,
                     of_block);
}

std::string Grid::where(const Stamp& stamp) const {
  return numbering_of(stamp.cluster).module->source_line(stamp.site);
}

void Grid::report_deadlock(const Cluster& cluster) const {
  struct Crowd {
    Epoch first;
    int threads = 0;
  };
  std::map<std::string, Crowd> crowds;
  bool lacks_lanes = false;
  for (const Block& block : cluster.blocks) {
    for (const Warp& warp : block.warps) {
      for (const Warp::Group& group : warp.groups()) {
        const std::string place =
            fmt::format("{} at {}", what_is_awaited(group), kernel_.module().source_line(group.last->site));
        crowds.try_emplace(place, Crowd{.first = warp.order.epoch(Actor::thread, group.lanes)}).first->second.threads +=
            std::popcount(group.lanes);
        lacks_lanes = lacks_lanes || group.wait == Wait::convergence;
      }
    }
  }
  std::vector<std::string> parts;
  for (const auto& [place, crowd] : crowds) {
    parts.push_back(fmt::format("{} {} at {}", who(crowd.first),
                                crowd.threads > 1 ? fmt::format("and {} more wait", crowd.threads - 1) : "waits",
                                place));
  }
  throw Fault(lacks_lanes ? Status::wrong : Status::timeout,
              fmt::format("{}: {}", lacks_lanes ? "divergent instruction" : "deadlock", fmt::join(parts, "; ")));
}

void Grid::report_endless_wait() const {
  const int64_t blocks = volume_of(numbering_.cluster);
  const std::string residents = std::ssize(out_of_reach_) == clusters_
                                    ? ""
                                    : fmt::format("; only {} of the grid's {} blocks can be resident",
                                                  most_resident_ * blocks, clusters_ * blocks);
  throw Fault(Status::timeout, fmt::format("hang: at {}, {} waits for a write that no running thread makes{}",
                                           where(last_poll_), who(last_poll_.epoch()), residents));
}

}  // namespace tiletune::emulator
