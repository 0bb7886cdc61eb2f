#pragma once

#include "app/options.hpp"
#include "tuner/advisor.hpp"

namespace tiletune {

/// What a store holds, as far as `--filter`, `--device`, `--cache`, `--strategy` and `--tiling` select it.
class Holdings {
 public:
  Holdings(const std::string& path, const Options& options);

  [[nodiscard]] Archive& archive() { return archive_; }

  /// In the order in which they were run.
  std::vector<Sighting> sightings();
  Standing standing(const Sighting& sighting);

  /// Throws an InputError if a selection matches nothing. The result must not outlive this object.
  Standings standings();

  /// The selected devices on which something was timed.
  [[nodiscard]] std::vector<DeviceInfo> timed_devices() const;
  /// The only one, or the one of them that this machine has. Throws an InputError if that leaves several.
  [[nodiscard]] std::optional<DeviceInfo> timed_device() const;

 private:
  const Options& options_;
  std::string path_;
  Store store_;
  Archive archive_;
  std::set<std::string> models_;
};

/// Null if there is no store, and none was asked for.
std::unique_ptr<Holdings> holdings_if_any(const Options& options);

/// Says so if a winner was passed over because its strategy is not loaded.
void warn_of_missed_strategies(const Advisor& advisor, const Options& options);

}  // namespace tiletune
