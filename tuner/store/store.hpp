#pragma once

#include <memory>
#include <span>

#include "kernels/kernel.hpp"
#include "tuner/standing.hpp"

namespace tiletune {

class Database;

/// Where the results of one problem in one environment go.
struct Shelf {
  int64_t problem = 0;
  int64_t environment = 0;
};

/// The id that a problem has in every store.
int64_t problem_id(const Problem& problem);

/// Results in one SQLite file, as the tuner reads and writes them. Each method is one transaction, is safe to call
/// from any thread, and throws a MachineError that names the file.
class Store {
 public:
  Store(std::string path, bool create);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  /// Gives any transaction in this process a moment to end, and lets no other begin. For exiting at once.
  static void freeze_all();

  [[nodiscard]] Database& database() const { return *database_; }

  /// Notes that these problems are being run here, under their names.
  std::vector<Shelf> enter(const Environment& environment, const std::vector<Problem>& problems);

  std::optional<Ceilings> ceilings(int64_t environment);
  void set_ceilings(int64_t environment, const Ceilings& ceilings);

  /// The newest result of each candidate.
  std::vector<Result> results(const Shelf& shelf);
  /// Sets their ids.
  void add(const Shelf& shelf, std::span<Result* const> results);

  /// The strategy and tiling of ours that last won this problem on this device, whatever the rest of the environment.
  std::optional<Result> last_winner(const Shelf& shelf);

  /// Oldest first.
  std::vector<Race> races(const Shelf& shelf);
  void add(const Shelf& shelf, const Race& race, int64_t winner, const std::vector<SourceFile>& winner_sources);

  /// Reads the whole file, and throws if any of it is damaged.
  void verify() const;

  /// Adds all that another store holds. Neither the order of merges nor repeating one makes a difference.
  void merge(const Store& other);

 private:
  std::unique_ptr<Database> database_;
};

}  // namespace tiletune
