#pragma once

#include <functional>
#include <memory>
#include <span>

#include "kernels/device_info.hpp"
#include "kernels/kernel.hpp"
#include "tuner/devices/compiler.hpp"
#include "tuner/standing.hpp"

namespace SQLite {  // NOLINT(readability-identifier-naming)
class Database;
}

namespace tiletune {

enum class Timing : uint8_t { none, cold, warm };

/// All that a result depends on, besides its problem and its candidate.
struct Environment {
  DeviceInfo device;
  Toolchain toolchain;
  uint64_t seed = 0;
  Timing timing = Timing::none;
};

/// Where the results of one problem in one environment go.
struct Shelf {
  int64_t problem = 0;
  int64_t environment = 0;
};

/// Results in one SQLite file. Each method is one transaction, is safe to call from any thread,
/// and throws a MachineError that names the file.
class Store {
 public:
  Store(std::string path, bool create);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  /// Waits for any transaction in this process to end, and lets no other begin. For exiting at once.
  static void freeze_all();

  /// Notes that these problems are being run here, under their names.
  std::vector<Shelf> enter(const Environment& environment, const std::vector<Problem>& problems);

  std::optional<Ceilings> ceilings(int64_t environment);
  void set_ceilings(int64_t environment, const Ceilings& ceilings);

  /// The newest result of each candidate.
  std::vector<Result> results(const Shelf& shelf);
  /// Sets their ids.
  void add(const Shelf& shelf, std::span<Result* const> results);

  std::vector<Race> races(const Shelf& shelf);
  void add(const Shelf& shelf, const Race& race, int64_t winner, const std::vector<SourceFile>& winner_sources);

  /// For each problem, name and device: its latest run, with the verdicts of any later check.
  std::vector<Standing> standings(const std::function<bool(const Result&)>& wanted);

 private:
  template <class Work>
  auto transaction(const char* begin, Work work);

  std::string path_;
  std::unique_ptr<SQLite::Database> database_;
};

}  // namespace tiletune
