#include <spdlog/spdlog.h>

#include <algorithm>

#include "app/commands/commands.hpp"
#include "app/formats/comparisons.hpp"
#include "app/holdings.hpp"
#include "app/output.hpp"
#include "catalogue/errors.hpp"

namespace tiletune {
namespace {

/// In the old store, and in the new one.
using Pair = std::array<std::optional<Sighting>, 2>;

/// The new store's device under the old one's name, if each was timed on just one and they differ.
std::map<std::string, std::string> stand_in(const Holdings& before, const Holdings& after) {
  const std::vector<DeviceInfo> then = before.timed_devices();
  const std::vector<DeviceInfo> now = after.timed_devices();
  if (then.size() != 1 || now.size() != 1 || then.front().model == now.front().model) {
    return {};
  }
  spdlog::warn("comparing different devices: {} with {}", printable(then.front().model), printable(now.front().model));
  return {{now.front().model, then.front().model}};
}

/// Problems are the same by their lines, so renaming one changes nothing.
std::map<std::pair<std::string, std::string>, Pair> pair_up(Holdings& before, Holdings& after) {
  const std::map<std::string, std::string> renamed = stand_in(before, after);
  std::map<std::pair<std::string, std::string>, Pair> pairs;
  for (const size_t side : {0, 1}) {
    for (const Sighting& sighting : (side == 0 ? before : after).sightings()) {
      const auto alias = renamed.find(sighting.device);
      const std::string device = side == 1 && alias != renamed.end() ? alias->second : sighting.device;
      pairs[{device, sighting.line}].at(side) = sighting;
    }
  }
  return pairs;
}

}  // namespace

Exit commands::compare(const Options& options) {
  Holdings before(options.sources.front(), options);
  Holdings after(options.sources.back(), options);
  Comparer comparer;
  bool have_met = false;
  bool differ_in_method = false;
  for (const auto& [identity, sightings] : pair_up(before, after)) {
    const auto& [then, now] = sightings;
    const Standing old_one = then ? before.standing(*then) : Standing();
    const Standing new_one = now ? after.standing(*now) : Standing();
    const auto if_any = [](const Standing& standing) { return standing.results.empty() ? nullptr : &standing; };
    if (if_any(old_one) != nullptr || if_any(new_one) != nullptr) {
      comparer.add(if_any(old_one), if_any(new_one));
      have_met = have_met || (then && now);
      differ_in_method =
          differ_in_method || (old_one.is_timed() && new_one.is_timed() && !have_one_method(old_one, new_one));
    }
  }
  std::vector<Comparison> comparisons = comparer.conclude(options.threshold_percent / 100);
  if (comparisons.empty()) {
    throw InputError("neither store holds a result that matches the selection");
  }
  if (!have_met) {
    spdlog::warn("the two stores have no problem and device in common");
  }
  if (differ_in_method) {
    spdlog::warn("some problems were timed on another device or number of threads, or with another --cache");
  }
  std::ranges::stable_sort(comparisons, {}, [](const Comparison& one) { return std::tie(one.change, one.name); });
  emit(options, [&](std::ostream& out) { write_comparisons(out, comparisons, options.format); });
  return std::ranges::any_of(comparisons, is_regression, &Comparison::change) ? Exit::failed : Exit::done;
}

}  // namespace tiletune
