#include <fmt/core.h>

#include <algorithm>

#include "tuner/emulator/grid.hpp"
#include "tuner/emulator/instructions/lanewise.hpp"
#include "tuner/emulator/module.hpp"

// The barriers of a block and of a cluster. Threads that have exited count as arrived.
namespace tiletune::emulator {
namespace {

using ptx::b32;

void release_if_full(Block& block, BlockBarrier& barrier) {
  const bool is_for_all = barrier.expected == 0;
  if (barrier.arrived == 0 || barrier.arrived < (is_for_all ? block.live_warps * warp_size : barrier.expected)) {
    return;
  }
  BlockBarrier full = std::exchange(barrier, {});
  if (is_for_all && !block.exited.empty()) {
    full.gathered.merge(block.exited.snapshot());
  }
  const Snapshot gathered = std::move(full.gathered).snapshot();
  for (const auto& [warp, lanes] : full.waiting) {
    warp->order.assume(lanes, gathered);
    for (const int lane : Lanes{lanes}) {
      warp->exchange.received[lane] = full.votes;
      warp->exchange.argument[lane] = full.voters;
    }
    warp->wake(lanes, Wait::barrier, &barrier);
  }
}

/// A warp arrives as one, and counts as 32 threads.
void arrive_if_whole(Warp& warp, size_t id) {
  if (warp.at_barrier[id].present != warp.live() || warp.live() == 0) {
    return;
  }
  const BarrierArrival arrival = std::exchange(warp.at_barrier[id], {});
  BlockBarrier& barrier = warp.block().barriers[id];
  // A count of all the block's threads is the same as none.
  const int expected = arrival.expected == warp.grid().warps_per_block() * warp_size ? 0 : arrival.expected;
  if (barrier.arrived > 0 && barrier.expected != expected) {
    warp.fail(Status::wrong, "divergent barrier", first_lane(arrival.present),
              fmt::format("expects another number of threads at barrier {} than those that are there", id));
  }
  barrier.expected = expected;
  barrier.arrived += warp_size;
  barrier.votes += arrival.votes;
  barrier.voters += std::popcount(arrival.present);
  barrier.waiting.emplace_back(&warp, arrival.waiting);
  warp.order.release(arrival.present, barrier.gathered);
  warp.wake(arrival.present & ~arrival.waiting, Wait::barrier, &barrier);
  release_if_full(warp.block(), barrier);
}

void require_same_syncthreads(Warp& warp, BlockBarrier& barrier) {
  const Grid& grid = warp.grid();
  const Epoch now = warp.order.epoch(Actor::thread, warp.active());
  const Stamp first = barrier.syncthreads.value_or(
      Stamp{.cluster = now.cluster, .lanes = now.lanes, .site = warp.instruction().site, .row = now.row});
  barrier.syncthreads = first;
  // By the source and not by address, because a compiler may copy one barrier into both arms of a branch.
  if (!grid.kernel().module().may_be_same_place(first.site, warp.instruction().site)) {
    warp.fail(Status::wrong, "divergent barrier", first_lane(warp.active()),
              fmt::format("reaches a __syncthreads while {} waits at the one at {}", grid.who(first.epoch()),
                          grid.where(first)));
  }
}

struct Arrival {
  Slot id;
  std::optional<Slot> count;
  std::optional<Slot> vote;
  bool waits;
  bool is_aligned;
};

void arrive(Warp& warp, const Arrival& how) {
  for_each_class(
      warp.active(), [&](int lane) { return warp.get(how.id, lane); },
      [&](uint64_t id, LaneMask lanes) {
        const uint64_t count = how.count ? warp.get(*how.count, first_lane(lanes)) : 0;
        if (id >= warp.at_barrier.size() || count % warp_size != 0 || count > 1024 || (count == 0 && !how.waits)) {
          warp.fail(Status::crashed, "bad barrier", first_lane(lanes),
                    fmt::format("names barrier {} with {} threads; use barriers 0 to 15, with whole warps", id, count));
        }
        BlockBarrier& barrier = warp.block().barriers[id];
        if (how.is_aligned && !how.count && id == 0) {
          require_same_syncthreads(warp, barrier);
        }
        BarrierArrival& arrival = warp.at_barrier[id];
        arrival.present |= lanes;
        arrival.waiting |= how.waits ? lanes : 0;
        arrival.expected = static_cast<int>(count);
        arrival.votes +=
            how.vote ? std::popcount(lanes_where(lanes, [&](int lane) { return warp.get(*how.vote, lane) != 0; })) : 0;
        warp.park(lanes, Wait::barrier, &barrier);
        arrive_if_whole(warp, id);
      });
}

void block_barrier(Decoder& decoder) {
  decoder.take("cta");
  const bool is_aligned = decoder.take("aligned") || decoder.name() == "bar";
  const int kind = decoder.choose({"arrive", "sync", "red"});
  const bool reduces = kind == 2;
  const size_t first = reduces ? 1 : 0;
  const bool has_count = decoder.operand_count() > (reduces ? 3 : 1);
  const Arrival how{.id = decoder.source(first, b32, Role::address),
                    .count = has_count ? std::optional(decoder.source(first + 1, b32, Role::address)) : std::nullopt,
                    .vote = reduces
                                ? std::optional(decoder.source(first + (has_count ? 2 : 1), ptx::pred, Role::address))
                                : std::nullopt,
                    .waits = kind > 0,
                    .is_aligned = is_aligned};
  decoder.emit([how](Warp& warp) { arrive(warp, how); });
  if (reduces) {
    const int operation = decoder.choose({"popc", "and", "or"});
    decoder.emit([operation, result = decoder.result(0, decoder.take_type())](Warp& warp) {
      for (const int lane : Lanes{warp.active()}) {
        const uint64_t votes = warp.exchange.received[lane];
        warp.set(result, lane,
                 operation == 0 ? votes : to_word(operation == 1 ? votes == warp.exchange.argument[lane] : votes != 0));
      }
    });
  }
}

void release_if_full(Cluster& cluster) {
  bool has_arrivals = false;
  for (const Block& block : cluster.blocks) {
    for (const Warp& warp : block.warps) {
      if ((warp.live() & ~warp.at_cluster_barrier) != 0) {
        return;
      }
      has_arrivals = has_arrivals || warp.at_cluster_barrier != 0;
    }
  }
  if (!has_arrivals) {
    return;
  }
  VectorClock gathered = std::exchange(cluster.gathered, {});
  gathered.cluster_has_started = true;
  for (Block& block : cluster.blocks) {
    gathered.merge(block.exited.snapshot());
    for (Warp& warp : block.warps) {
      warp.at_cluster_barrier = 0;
      warp.wake_all(Wait::cluster);
    }
  }
  cluster.completed = std::move(gathered).snapshot();
}

void cluster_barrier(Decoder& decoder) {
  decoder.take("aligned");  // Lanes may come apart all the same.
  if (decoder.choose({"wait", "arrive"}) == 0) {
    decoder.take("acquire");
    decoder.emit([](Warp& warp) { warp.park(warp.active() & warp.at_cluster_barrier, Wait::cluster); });
    decoder.emit([](Warp& warp) { warp.order.acquire(warp.active(), warp.block().cluster->completed); });
    return;
  }
  decoder.emit([is_relaxed = decoder.take_one_of({"release", "relaxed"}) == 1](Warp& warp) {
    if (const LaneMask again = warp.active() & warp.at_cluster_barrier; again != 0) {
      warp.fail(Status::wrong, "bad barrier", first_lane(again),
                "arrives at the cluster's barrier twice, with no wait between");
    }
    Cluster& cluster = *warp.block().cluster;
    is_relaxed ? warp.order.release_fenced(warp.active(), Scope::cluster, cluster.gathered)
               : warp.order.release(warp.active(), cluster.gathered);
    warp.at_cluster_barrier |= warp.active();
    release_if_full(cluster);
  });
}

void barrier(Decoder& decoder) {
  if (decoder.take("warp")) {
    decode_warp_barrier(decoder);
  } else {
    decoder.take("cluster") ? cluster_barrier(decoder) : block_barrier(decoder);
  }
}

}  // namespace

void leave_barriers(Warp& warp) {
  for (size_t id = 0; id < warp.at_barrier.size(); ++id) {
    arrive_if_whole(warp, id);
    release_if_full(warp.block(), warp.block().barriers[id]);
  }
  release_if_full(*warp.block().cluster);
}

void add_barriers(InstructionSet& set) { set.insert({{"bar", barrier}, {"barrier", barrier}}); }

}  // namespace tiletune::emulator
