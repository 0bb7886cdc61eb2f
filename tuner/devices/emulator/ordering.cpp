#include "tuner/devices/emulator/ordering.hpp"

#include <algorithm>

namespace tiletune::emulator {

void Knowledge::raise(int actor, uint32_t clock) {
  if (actor >= std::ssize(clocks)) {
    clocks.resize(actor + 1);
  }
  clocks[actor] = std::max(clocks[actor], clock);
}

void Knowledge::merge(const Snapshot& other) {
  if (other == merged) {
    return;
  }
  merged = other;
  clocks.resize(std::max(clocks.size(), other->clocks.size()));
  std::ranges::transform(other->clocks, clocks, clocks.begin(), [](uint32_t a, uint32_t b) { return std::max(a, b); });
  merge(other->imports);
}

void Knowledge::merge(std::span<const Import> others) {
  for (const Import& other : others) {
    if (const auto found = std::ranges::find(imports, other.flag, &Import::flag); found != imports.end()) {
      found->count = std::max(found->count, other.count);
    } else {
      imports.push_back(other);
    }
  }
}

Snapshot Knowledge::snapshot() const {
  return std::make_shared<const Knowledge>(Knowledge{.clocks = clocks, .imports = imports});
}

void Ordering::begin_launch() {
  first_cube_ = cube_ + 1;
  flags_.clear();
}

void Ordering::begin_cube(int units) {
  ++cube_;
  units_.assign(units, {.known = Knowledge().snapshot()});
  fencers_.clear();
  last_join_ = {};
}

uint32_t Ordering::recent_clock(int unit, int actor) const {
  for (const auto& [learnt, clock] : units_[unit].recent) {
    if (learnt == actor) {
      return clock;
    }
  }
  return 0;
}

bool Ordering::was_published(const Moment& moment, int unit) const {
  return std::ranges::any_of(units_[unit].known->imports, [&](const Knowledge::Import& import) {
    const auto found = import.flag->by_cube.find(moment.cube);
    return found != import.flag->by_cube.end() && std::ranges::any_of(found->second, [&](const Flag::Publication& one) {
             return one.position < import.count && moment.clock <= one.knowledge->clock(moment.actor);
           });
  });
}

void Ordering::release(int unit, Knowledge& gathered) {
  gathered.merge(units_[unit].known);
  for (const auto& [actor, clock] : units_[unit].recent) {
    gathered.raise(actor, clock);
  }
  gathered.raise(unit, tick(unit));
}

void Ordering::acquire(int unit, const Snapshot& knowledge) {
  Snapshot& known = units_[unit].known;
  if (known != last_join_[0] || knowledge != last_join_[1]) {
    Knowledge joined;
    joined.merge(known);
    joined.merge(knowledge);
    last_join_ = {known, knowledge, joined.snapshot()};
  }
  known = last_join_[2];
}

void Ordering::synchronise(std::span<const int> units) {
  Knowledge gathered;
  for (const int unit : units) {
    release(unit, gathered);
  }
  const Snapshot shared = gathered.snapshot();
  for (const int unit : units) {
    units_[unit].known = shared;
    units_[unit].recent.clear();
  }
}

void Ordering::learn(int unit, int actor, uint32_t clock) {
  auto& recent = units_[unit].recent;
  if (const auto found = std::ranges::find(recent, actor, &std::pair<int, uint32_t>::first); found != recent.end()) {
    found->second = std::max(found->second, clock);
  } else {
    recent.emplace_back(actor, clock);
  }
}

void Ordering::fence(int unit, Scope scope) {
  Observer& observer = units_[unit];
  if (!observer.fences.front().known) {
    fencers_.push_back(unit);
  }
  std::fill_n(observer.fences.begin(), static_cast<int>(scope) + 1,
              Fence{.clock = tick(unit), .known = observer.known});
}

Knowledge Ordering::fenced(int unit, Scope scope) const {
  Knowledge result;
  for (const int fencer : fencers_) {
    const Fence& fence = units_[fencer].fences[static_cast<int>(scope)];
    const uint32_t seen = fencer == unit ? fence.clock : std::min(fence.clock, units_[unit].known->clock(fencer));
    if (fence.known && seen == fence.clock) {
      result.merge(fence.known);
      result.raise(fencer, seen);
    }
  }
  return result;
}

void Ordering::publish(int unit, const void* address) {
  if (fencers_.empty()) {
    return;
  }
  Flag& flag = flags_[address];
  Knowledge local = fenced(unit, Scope::cube);
  if (flag.local_cube == cube_) {
    local.merge(flag.local);
  }
  flag.local_cube = cube_;
  flag.local = local.snapshot();

  if (Knowledge global = fenced(unit, Scope::device); !global.clocks.empty()) {
    flag.by_cube[cube_].push_back({.position = flag.count++, .knowledge = global.snapshot()});
    global.merge(flag.imports);
    flag.imports = std::move(global.imports);
  }
}

void Ordering::subscribe(int unit, const void* address) {
  const auto found = flags_.find(address);
  if (found == flags_.end()) {
    return;
  }
  const Flag& flag = found->second;
  Knowledge news{.imports = {{.flag = &flag, .count = flag.count}}};
  news.merge(flag.imports);
  if (flag.local_cube == cube_) {
    news.merge(flag.local);
  }
  acquire(unit, news.snapshot());
}

}  // namespace tiletune::emulator
