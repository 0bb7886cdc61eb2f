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
  /// Under its first name alone.
  void each_distinct(const DeviceInfo& device, const std::function<void(const Winner&)>& visit);
  [[nodiscard]] std::vector<std::string> distinct_names(const DeviceInfo& device) const;
  /// With or without a winner.
  void each_standing(const DeviceInfo& device, bool distinct, const std::function<void(const Standing&)>& visit);

 private:
  [[nodiscard]] std::vector<const Sighting*> sightings_on(const DeviceInfo& device, bool distinct) const;
  void each_winner(const DeviceInfo& device, bool distinct, const std::function<void(const Winner&)>& visit);

  const Options& options_;
  Selection selection_;
  Holdings holdings_;
  std::vector<DeviceInfo> devices_;
  std::vector<Sighting> sightings_;
  std::map<std::string, Advisor> advisors_;
};

}  // namespace tiletune
