#pragma once

#include "app/holdings.hpp"

namespace tiletune {

/// The exact hit for one problem, under one of its names.
struct Winner {
  const Standing& standing;
  const Advice& advice;
};

/// What exports are made of. The order is by device, line and name, whatever the order of runs and merges was.
class Winners {
 public:
  /// Throws an InputError if nothing that is selected was timed.
  Winners(const Options& options, Selection selection);

  [[nodiscard]] const std::vector<DeviceInfo>& devices() const { return devices_; }
  /// Throws an InputError unless one device is selected or present.
  void narrow_to_one_device();
  Advisor& advisor(const DeviceInfo& device);

  void each(const std::function<void(const Winner&)>& visit);
  /// Under its first name alone, and from its latest run.
  void each_distinct(const DeviceInfo& device, const std::function<void(const Winner&)>& visit);
  /// Whether `--strategy` and `--tiling` select it.
  [[nodiscard]] bool selects(const Result& result) const;
  /// With or without a winner, and with all its results.
  void each_standing(const DeviceInfo& device, bool distinct, const std::function<void(const Standing&)>& visit);

 private:
  void each_winner(const DeviceInfo& device, bool distinct, const std::function<void(const Winner&)>& visit);

  const Options& options_;
  Selection selection_;
  Holdings holdings_;
  std::vector<DeviceInfo> devices_;
  std::vector<Sighting> sightings_;
  std::map<std::string, Advisor> advisors_;
};

}  // namespace tiletune
