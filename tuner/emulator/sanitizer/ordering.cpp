#include "tuner/emulator/sanitizer/ordering.hpp"

#include <algorithm>
#include <map>
#include <ranges>

namespace tiletune::emulator {
namespace {

constexpr uint32_t always = UINT32_MAX;

constexpr int index_of(Actor actor) { return static_cast<int>(actor); }

bool receives(const ThreadId& reader, const Import& import, const Publication& publication) {
  return publication.position < import.count &&
         reader.distance_to(publication.knowledge.thread) <= std::min(import.scope, publication.scope);
}

/// The lanes of an epoch that its own cluster has published through one import.
LaneMask published(const Epoch& epoch, const ThreadId& reader, const Import& import) {
  LaneMask lanes = 0;
  if (const auto own = import.flag->by_cluster.find(epoch.cluster); own != import.flag->by_cluster.end()) {
    for (auto next = own->second.rbegin(); next != own->second.rend() && lanes != epoch.lanes; ++next) {
      lanes |= receives(reader, import, **next) ? (*next)->knowledge.passed_directly(epoch) : 0;
    }
  }
  return lanes;
}

}  // namespace

LaneMask Knowledge::passed_through_flags(const Epoch& epoch, LaneMask lanes) const {
  for (const Import& import : told->imports | std::views::reverse) {
    lanes |= published(epoch, thread, import);
    if (lanes == epoch.lanes) {
      return lanes;
    }
  }
  // It may have been relayed from flag to flag. Each relaying publication is followed once.
  std::vector<const Knowledge*> readers{this};
  std::map<std::tuple<const Flag*, Scope, uint64_t>, size_t> followed;
  while (!readers.empty() && lanes != epoch.lanes) {
    const Knowledge& reader = *readers.back();
    readers.pop_back();
    for (const Import& import : reader.told->imports) {
      lanes |= published(epoch, reader.thread, import);
      const uint64_t place =
          import.scope == Scope::gpu ? 0 : (uint64_t{reader.thread.cluster} << 8) | reader.thread.block;
      const std::vector<const Publication*>& relaying = import.flag->relaying;
      for (size_t& next = followed[{import.flag, import.scope, place}];
           next < relaying.size() && relaying[next]->position < import.count; ++next) {
        if (receives(reader.thread, import, *relaying[next])) {
          readers.push_back(&relaying[next]->knowledge);
        }
      }
    }
  }
  return lanes;
}

void Knowledge::add_own_clocks(VectorClock& clock) const {
  for (int index = 0; index < actors_of_a_thread; ++index) {
    if (const auto actor = static_cast<Actor>(index); own[index] != 0) {
      clock.raise(thread.own_row(actor), actor == Actor::product ? all_lanes : lane_bit(thread.lane), own[index]);
    }
  }
}

const Flag* Flags::find(const void* address) const {
  const auto found = current_.empty() ? current_.end() : current_.find(address);
  return found != current_.end() ? found->second : nullptr;
}

void Flags::restart(const void* address) {
  if (!current_.empty()) {
    current_.erase(address);
  }
}

void Flags::publish(const void* address, Scope scope, Knowledge knowledge) {
  Flag*& flag = current_[address];
  flag = flag != nullptr ? flag : &all_.emplace_back();
  const auto position = static_cast<uint32_t>(flag->publications.size());
  const Publication& added = flag->publications.emplace_back(Publication{position, scope, std::move(knowledge)});
  publishers_.insert(added.knowledge.thread.cluster);
  flag->by_cluster[added.knowledge.thread.cluster].push_back(&added);
  if (std::ranges::any_of(added.knowledge.told->imports, [&](const Import& import) { return import.flag != flag; })) {
    flag->relaying.push_back(&added);
  }
}

void WarpOrder::start(ThreadId first, const Snapshot& told) {
  for (int lane = 0; lane < warp_size; ++lane) {
    first.lane = static_cast<uint8_t>(lane);
    threads_[lane] = {.thread = first, .told = told, .own = {always, always}};
  }
  clocks_.fill(1);
  open_groups_ = {};
  fenced_lanes_ = {};
  fenced_since_barrier_ = 0;
  has_initialised_barriers_ = false;
  observed_.clear();
  observed_flags_.clear();
}

Knowledge WarpOrder::knowledge_so_far(int lane) const {
  Knowledge knowledge = threads_[lane];
  knowledge.own[index_of(Actor::thread)] = clocks_[index_of(Actor::thread)];
  knowledge.own[index_of(Actor::barrier_init)] = has_initialised_barriers_ ? clocks_[index_of(Actor::thread)] : 0;
  return knowledge;
}

void WarpOrder::release(LaneMask lanes, VectorClock& gathered) {
  for (const int lane : Lanes{lanes}) {
    gathered.merge(threads_[lane].told);
  }
  const ThreadId& first = threads_[0].thread;
  const uint32_t now = close_group(Actor::thread);
  gathered.raise(first.own_row(Actor::thread), lanes, now);
  if (has_initialised_barriers_) {
    gathered.raise(first.own_row(Actor::barrier_init), lanes, now);
  }
  for (const Actor actor : {Actor::copy, Actor::bulk_read, Actor::bulk_write, Actor::product}) {
    const auto done = [&](int lane) { return threads_[lane].own[index_of(actor)]; };
    for_each_class(clocks_[index_of(actor)] > 1 ? lanes : 0, done, [&](uint32_t clock, LaneMask same) {
      gathered.raise(first.own_row(actor), actor == Actor::product ? all_lanes : same, clock);
    });
  }
  for (int kind = 0; kind < fence_kinds; ++kind) {
    if ((lanes & fenced_lanes_[kind]) != 0) {
      VectorClock fenced;
      add_fenced(lanes, kind, fenced);
      gathered.merge_fenced(kind, std::move(fenced).snapshot());
    }
  }
}

void WarpOrder::add_fenced(LaneMask lanes, int kind, VectorClock& clock) const {
  const VectorClock* last = nullptr;
  for (const int lane : Lanes{lanes & fenced_lanes_[kind]}) {
    const Knowledge& then = at_fence_[kind][lane];
    if (std::exchange(last, then.told.get()) != then.told.get()) {
      clock.merge_clocks(then.told);
    }
    then.add_own_clocks(clock);
  }
}

void WarpOrder::release_fenced(LaneMask lanes, Scope scope, VectorClock& gathered) const {
  const auto kind = static_cast<int>(scope);
  add_fenced(lanes, kind, gathered);
  for (const int lane : Lanes{lanes}) {
    gathered.merge(threads_[lane].told->fenced[kind]);
  }
}

void WarpOrder::acquire(LaneMask lanes, const Snapshot& news) {
  for_each_class(
      lanes, [&](int lane) { return threads_[lane].told.get(); },
      [&](const VectorClock* told, LaneMask same) {
        VectorClock both = *told;
        both.merge(news);
        const Snapshot joined = std::move(both).snapshot();
        for (const int lane : Lanes{same}) {
          threads_[lane].told = joined;
        }
      });
}

void WarpOrder::assume(LaneMask lanes, const Snapshot& gathered) {
  for (const int lane : Lanes{lanes}) {
    threads_[lane].told = gathered;
  }
  // The snapshot now has what came before their fences.
  for (LaneMask& fenced : fenced_lanes_) {
    fenced &= ~lanes;
  }
  fenced_since_barrier_ &= ~lanes;
}

void WarpOrder::keep_at_fence(LaneMask lanes, int kind) {
  at_fence_[kind].resize(warp_size);
  for (const int lane : Lanes{lanes}) {
    at_fence_[kind][lane] = knowledge_so_far(lane);
  }
  fenced_lanes_[kind] |= lanes;
  close_group(Actor::thread);
}

void WarpOrder::fence_acquire(LaneMask lanes, Scope scope) {
  std::erase_if(observed_, [&](auto& entry) {
    acquire(entry.first & lanes, entry.second);
    return (entry.first &= ~lanes) == 0;
  });
  std::erase_if(observed_flags_, [&](const auto& entry) {
    const auto& [lane, import] = entry;
    if (has_lane(lanes, lane)) {
      VectorClock news;
      news.add({.flag = import.flag, .count = import.count, .scope = std::min(scope, import.scope)});
      acquire(lane_bit(lane), std::move(news).snapshot());
    }
    return has_lane(lanes, lane) && scope >= import.scope;
  });
}

void WarpOrder::fence_release(LaneMask lanes, Scope scope) {
  for (int kind = 0; kind <= static_cast<int>(scope); ++kind) {
    keep_at_fence(lanes, kind);
  }
  fenced_since_barrier_ |= lanes;
}

void WarpOrder::fence_barrier_inits(LaneMask lanes) {
  for (int kind = 0; kind <= static_cast<int>(Scope::cluster); ++kind) {
    at_fence_[kind].resize(warp_size);
    for (const int lane : Lanes{lanes}) {
      // Other threads' initialisations count too, if a barrier has made them known.
      VectorClock inits = threads_[lane].told->only(Actor::barrier_init);
      Knowledge& then = at_fence_[kind][lane];
      if (has_lane(fenced_lanes_[kind], lane)) {
        inits.merge_clocks(then.told);
      } else {
        then = {.thread = threads_[lane].thread};
      }
      then.told = std::move(inits).snapshot();
      then.own[index_of(Actor::barrier_init)] = clocks_[index_of(Actor::thread)];
    }
    fenced_lanes_[kind] |= lanes;
  }
  close_group(Actor::thread);
}

bool WarpOrder::is_proxy_fenced(const Epoch& epoch, int lane) const {
  const Snapshot& others = threads_[lane].told->fenced[proxy_fence];
  return (others && others->passed(epoch) != 0) ||
         (has_lane(fenced_lanes_[proxy_fence], lane) && at_fence_[proxy_fence][lane].passed(epoch) != 0);
}

void WarpOrder::publish(int lane, const void* address, Scope scope, bool releases, Flags& flags) {
  if (releases) {
    flags.publish(address, scope, knowledge_so_far(lane));
    close_group(Actor::thread);
    return;
  }
  for (int kind = 0; kind <= static_cast<int>(scope); ++kind) {
    if (has_lane(fenced_lanes_[kind], lane)) {
      flags.publish(address, static_cast<Scope>(kind), at_fence_[kind][lane]);
    }
    if (const Snapshot& others = threads_[lane].told->fenced[kind]) {
      flags.publish(address, static_cast<Scope>(kind), {.thread = threads_[lane].thread, .told = others});
    }
  }
}

void WarpOrder::subscribe(int lane, const Flag& flag, Scope scope, bool acquires) {
  const Import import{.flag = &flag, .count = static_cast<uint32_t>(flag.publications.size()), .scope = scope};
  const auto is_same = [&](const Import& other) {
    return other.flag == import.flag && other.count == import.count && other.scope == import.scope;
  };
  if (std::ranges::any_of(threads_[lane].told->imports, is_same)) {
    return;
  }
  if (acquires) {
    VectorClock both = *threads_[lane].told;
    both.add(import);
    threads_[lane].told = std::move(both).snapshot();
  } else if (std::ranges::none_of(observed_flags_,
                                  [&](const auto& entry) { return entry.first == lane && is_same(entry.second); })) {
    observed_flags_.emplace_back(lane, import);
  }
}

void WarpOrder::commit(Actor actor, LaneMask lanes) {
  open_groups_[index_of(actor)].push_back({.clock = close_group(actor), .lanes = lanes});
}

void WarpOrder::wait(Actor actor, LaneMask lanes, size_t pending) {
  std::vector<Group>& groups = open_groups_[index_of(actor)];
  PerLane<size_t> later{};
  for (Group& group : groups | std::views::reverse) {
    for (const int lane : Lanes{group.lanes & lanes}) {
      if (later[lane]++ >= pending) {
        uint32_t& done = threads_[lane].own[index_of(actor)];
        done = std::max(done, group.clock);
        group.lanes &= ~lane_bit(lane);
      }
    }
  }
  std::erase_if(groups, [](const Group& group) { return group.lanes == 0; });
}

}  // namespace tiletune::emulator
