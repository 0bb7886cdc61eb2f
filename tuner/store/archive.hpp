#pragma once

#include <map>

#include "tuner/store/store.hpp"

namespace tiletune {

/// One problem, under one name, on one device.
struct Sighting {
  std::string line;
  std::string name;
  int64_t count = 1;
  std::string device;
  std::optional<Shelf> run;    ///< Its latest timed run, under whatever name.
  std::optional<Shelf> check;  ///< Its latest untimed one.
};

/// A store as reports and look-ups read it. It holds no lock between calls, so a slow reader never stalls a run.
class Archive {
 public:
  /// With a `timing`, runs in the other mode are left out.
  explicit Archive(Store& store, std::optional<Timing> timing = std::nullopt);

  /// For each device, the environment in which it was last timed, or else checked.
  [[nodiscard]] std::vector<std::shared_ptr<const Environment>> devices() const;

  /// In the order in which they were run.
  std::vector<Sighting> sightings();
  /// Of the problem's latest run on this device, under whatever name. If there was none, it has no results.
  Standing latest(int64_t problem, const std::string& device);
  /// The ids of the largest problems that have this key, and a winner on this device.
  std::vector<int64_t> largest_with_key(const std::string& key, const std::string& device, size_t most);

  /// The run's results with the verdicts of any later check, as far as they are `wanted`.
  Standing standing(const Sighting& sighting, const std::function<bool(const Result&)>& wanted = {});

  /// Whether the candidate has failed on this problem, or on any, and no other build of it has passed there since.
  /// The emulator's verdicts count for every GPU.
  bool has_failed(const Result& candidate, const DeviceInfo& device, std::optional<int64_t> problem);

 private:
  Store& store_;
  std::map<int64_t, std::shared_ptr<const Environment>> environments_;
  /// Those of them that have entries, the last used at the end.
  std::vector<std::shared_ptr<const Environment>> used_;
};

}  // namespace tiletune
