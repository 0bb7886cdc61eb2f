#include "tuner/emulator/sanitizer/vector_clock.hpp"

#include <algorithm>

namespace tiletune::emulator {

PerLane<uint32_t>& VectorClock::clocks_of(Row row) {
  if (row >= places_.size()) {
    places_.resize(row + 1);
  }
  if (places_[row] == 0) {
    rows_.push_back({.clocks = {}, .row = row});
    places_[row] = static_cast<uint16_t>(rows_.size());
  }
  return rows_[places_[row] - 1].clocks;
}

bool VectorClock::has_clocks_of(const VectorClock& other) const {
  const auto is_known = [this](const Clocks& theirs) {
    return theirs.row < places_.size() && places_[theirs.row] != 0 &&
           std::ranges::equal(rows_[places_[theirs.row] - 1].clocks, theirs.clocks, std::greater_equal());
  };
  const Snapshot& ours = fenced[proxy_fence];
  const Snapshot& theirs = other.fenced[proxy_fence];
  return this == &other ||
         (std::ranges::all_of(other.rows_, is_known) && (!theirs || (ours && ours->has_clocks_of(*theirs))));
}

VectorClock VectorClock::only(Actor actor) const {
  VectorClock part;
  for (const Clocks& ours : rows_) {
    if (actor_of(ours.row) == actor) {
      part.clocks_of(ours.row) = ours.clocks;
    }
  }
  return part;
}

void VectorClock::raise(Row row, LaneMask lanes, uint32_t clock) {
  PerLane<uint32_t>& clocks = clocks_of(row);
  for (int lane = 0; lane < warp_size; ++lane) {
    clocks[lane] = std::max(clocks[lane], (lanes & lane_bits[lane]) != 0 ? clock : 0);
  }
}

void VectorClock::add(const Import& import) {
  const auto found = std::ranges::find_if(
      imports, [&](const Import& known) { return known.flag == import.flag && known.scope == import.scope; });
  if (found != imports.end()) {
    found->count = std::max(found->count, import.count);
  } else {
    imports.push_back(import);
  }
}

void VectorClock::merge_clocks(const Snapshot& other) {
  if (rows_.empty()) {
    places_ = other->places_;
    rows_ = other->rows_;
  } else {
    for (const Clocks& theirs : other->rows_) {
      PerLane<uint32_t>& ours = clocks_of(theirs.row);
      std::ranges::transform(ours, theirs.clocks, ours.begin(), [](uint32_t a, uint32_t b) { return a > b ? a : b; });
    }
  }
  if (imports.empty()) {
    imports = other->imports;
  } else {
    std::ranges::for_each(other->imports, [this](const Import& import) { add(import); });
  }
  first_unordered = std::max(first_unordered, other->first_unordered);
  cluster_has_started = cluster_has_started || other->cluster_has_started;
}

void VectorClock::merge(const Snapshot& other) {
  if (other && other != last_merged_) {
    last_merged_ = other;
    merge_clocks(other);
    for (int kind = 0; kind < fence_kinds; ++kind) {
      merge_fenced(kind, other->fenced[kind]);
    }
  }
}

void VectorClock::merge_fenced(int kind, const Snapshot& other) {
  if (!fenced[kind]) {
    fenced[kind] = other;
  } else if (other && other != fenced[kind]) {
    VectorClock both = *fenced[kind];
    both.merge_clocks(other);
    fenced[kind] = std::move(both).snapshot();
  }
}

Snapshot VectorClock::snapshot() && {
  last_merged_.reset();  // It would keep a chain of all earlier snapshots alive.
  return std::make_shared<const VectorClock>(std::move(*this));
}

}  // namespace tiletune::emulator
