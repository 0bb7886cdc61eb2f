#include "app/holdings.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <filesystem>

#include "app/output.hpp"
#include "app/setup.hpp"
#include "catalogue/errors.hpp"
#include "catalogue/text.hpp"
#include "tuner/devices/discovery.hpp"

namespace tiletune {
namespace {

/// A stored device goes by its kind, its model or a pattern for that, and where it is present by its number.
bool is_named(const DeviceInfo& device, const std::string& name) {
  if (name.starts_with("cuda:")) {
    return find_device(name, 1).model == device.model;
  }
  return name == name_of(device.kind) || passes({name}, lower_case(device.model));
}

}  // namespace

Holdings::Holdings(const std::string& path, const Options& options)
    : options_(options), path_(path), store_(path, false), archive_(store_, options.timing) {
  std::vector<std::string> stored;
  for (const auto& environment : archive_.devices()) {
    stored.push_back(environment->device.model);
    const auto names_it = [&](const std::string& name) { return is_named(environment->device, lower_case(name)); };
    if (options.devices.empty() || std::ranges::any_of(options.devices, names_it)) {
      models_.insert(environment->device.model);
    }
  }
  const auto is_kind = [](const std::string& name) {
    return std::ranges::count(device_kind_names, split(lower_case(name), ':').front()) > 0;
  };
  if (models_.empty() && !options.devices.empty() && std::ranges::none_of(options.devices, is_kind)) {
    throw InputError("{}: {}", path, unknown_name("device", options.devices.front(), stored));
  }
}

std::vector<Sighting> Holdings::sightings() {
  std::vector<Sighting> sightings = archive_.sightings();
  std::erase_if(sightings, [&](const Sighting& sighting) {
    return !models_.contains(sighting.device) || !passes(options_.filters, sighting.name);
  });
  return sightings;
}

Standing Holdings::standing(const Sighting& sighting) {
  const std::optional<Tiling> tiling = options_.tiling ? std::optional(Tiling::parse(*options_.tiling)) : std::nullopt;
  return archive_.standing(sighting, [&](const Result& result) {
    return passes(options_.strategies, result.strategy) && (!tiling || Tiling::parse(result.tiling).includes(*tiling));
  });
}

Standings Holdings::standings() {
  std::vector<Sighting> selected = sightings();
  const auto has_results = [&](const Sighting& sighting) { return !standing(sighting).results.empty(); };
  const bool is_narrowed =
      !options_.devices.empty() || !options_.filters.empty() || !options_.strategies.empty() || options_.tiling;
  if (is_narrowed && std::ranges::none_of(selected, has_results)) {
    throw InputError("{} holds no result that matches the selection", path_);
  }
  return [this, selected = std::move(selected)](const auto& visit) {
    for (const Sighting& sighting : selected) {
      if (const Standing one = standing(sighting); !one.results.empty()) {
        visit(one);
      }
    }
  };
}

std::vector<DeviceInfo> Holdings::timed_devices() const {
  std::vector<DeviceInfo> devices;
  for (const auto& environment : archive_.devices()) {
    if (environment->timing != Timing::none && models_.contains(environment->device.model)) {
      devices.push_back(environment->device);
    }
  }
  return devices;
}

std::optional<DeviceInfo> Holdings::timed_device() const {
  const std::vector<DeviceInfo> devices = timed_devices();
  if (devices.size() <= 1) {
    return devices.empty() ? std::nullopt : std::optional(devices.front());
  }
  for (const DeviceInfo& here : {default_device(1), find_device("cpu", 1)}) {
    if (const auto found = std::ranges::find(devices, here.model, &DeviceInfo::model); found != devices.end()) {
      return *found;
    }
  }
  std::vector<std::string> models;
  std::ranges::transform(devices, std::back_inserter(models), [](const DeviceInfo& one) { return excerpt(one.model); });
  throw InputError("{} holds several devices; choose with --device {}", path_, fmt::join(models, " or "));
}

std::unique_ptr<Holdings> holdings_if_any(const Options& options) {
  std::error_code ignored;
  return options.db || std::filesystem::exists(options.store_path(), ignored)
             ? std::make_unique<Holdings>(options.store_path(), options)
             : nullptr;
}

void warn_of_missed_strategies(const Advisor& advisor, const Options& options) {
  for (const std::string& name : advisor.missed_strategies()) {
    if (options.strategies.empty()) {
      spdlog::warn("{} won, and was passed over as it is not built in; if it is yours, add --kernel", printable(name));
    }
  }
}

}  // namespace tiletune
