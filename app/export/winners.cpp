#include "app/export/winners.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "app/formats/totals.hpp"
#include "catalogue/errors.hpp"

namespace tiletune {

Winners::Winners(const Options& options, Selection selection)
    : options_(options),
      selection_(std::move(selection)),
      holdings_(options.store_path(), options),
      devices_(holdings_.timed_devices()),
      sightings_(holdings_.sightings()) {
  std::erase_if(sightings_, [](const Sighting& sighting) { return !sighting.run; });
  std::erase_if(devices_, [&](const DeviceInfo& device) {
    return std::ranges::count(sightings_, device.model, &Sighting::device) == 0;
  });
  if (devices_.empty()) {
    throw InputError("{} holds no timed result that matches the selection", options.store_path());
  }
  std::ranges::sort(sightings_, {}, [](const Sighting& one) { return std::tie(one.line, one.name); });
}

void Winners::narrow_to_one_device() {
  if (devices_.size() > 1) {
    devices_ = {holdings_.timed_device().value_or(devices_.front())};
  }
}

Advisor& Winners::advisor(const DeviceInfo& device) {
  return advisors_.try_emplace(device.model, &holdings_.archive(), device, selection_).first->second;
}

std::vector<const Sighting*> Winners::sightings_on(const DeviceInfo& device, bool distinct) const {
  std::vector<const Sighting*> found;
  for (const Sighting& sighting : sightings_) {
    if (sighting.device == device.model && (!distinct || found.empty() || found.back()->line != sighting.line)) {
      found.push_back(&sighting);
    }
  }
  return found;
}

std::vector<std::string> Winners::distinct_names(const DeviceInfo& device) const {
  std::vector<std::string> names;
  std::ranges::transform(sightings_on(device, true), std::back_inserter(names), &Sighting::name);
  return names;
}

void Winners::each_standing(const DeviceInfo& device, bool distinct,
                            const std::function<void(const Standing&)>& visit) {
  for (const Sighting* sighting : sightings_on(device, distinct)) {
    visit(holdings_.standing(*sighting));
  }
}

void Winners::each_winner(const DeviceInfo& device, bool distinct, const std::function<void(const Winner&)>& visit) {
  int64_t problems = 0;
  int64_t without = 0;
  each_standing(device, distinct, [&](const Standing& standing) {
    ++problems;
    if (const std::optional<Advice> advice = advisor(device).exact(standing)) {
      visit({.standing = standing, .advice = *advice});
    } else {
      ++without;
    }
  });
  warn_of_missed_strategies(advisor(device), options_);
  if (without == problems) {
    throw InputError("no selected candidate that still exists has passed on {}", device.model);
  }
  if (without > 0) {
    spdlog::warn("left out {} without a winner", counted(static_cast<double>(without), "problem"));
  }
}

void Winners::each(const std::function<void(const Winner&)>& visit) {
  for (const DeviceInfo& device : devices_) {
    each_winner(device, false, visit);
  }
}

void Winners::each_distinct(const DeviceInfo& device, const std::function<void(const Winner&)>& visit) {
  each_winner(device, true, visit);
}

}  // namespace tiletune
