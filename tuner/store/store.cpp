#include "tuner/store/store.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "catalogue/errors.hpp"
#include "catalogue/problem_lines.hpp"
#include "tuner/hash.hpp"
#include "tuner/statistics.hpp"
#include "tuner/store/database.hpp"

namespace tiletune {
namespace {

constexpr const char* reading = "BEGIN";
constexpr const char* writing = "BEGIN IMMEDIATE";
constexpr std::array timing_names{"none", "cold", "warm"};
constexpr std::array kind_names{"cuda", "cpu", "emulator"};

std::mutex transaction_mutex;

/// A statement with its parameters bound.
struct Query : SQLite::Statement {
  template <class... Values>
  Query(SQLite::Database& database, const char* sql, const Values&... values) : Statement(database, sql) {
    int index = 0;
    (bind_value(++index, values), ...);
  }

  template <class T>
  void bind_value(int index, const T& value) {
    bind(index, value);
  }
  void bind_value(int index, std::string_view value) { bind(index, std::string(value)); }
  void bind_value(int index, const std::optional<double>& value) { value ? bind(index, *value) : bind(index); }

  int64_t number(const char* column) { return getColumn(column).getInt64(); }
  std::string text(const char* column) { return getColumn(column).getString(); }
};

int64_t environment_id(SQLite::Database& database, const Environment& environment) {
  const DeviceInfo& device = environment.device;
  const char* timing = timing_names.at(static_cast<size_t>(environment.timing));
  const std::string identity =
      hash_of(fmt::format("{}\n{}\n{}\n{} {} {} {}", device.model, device.driver, environment.toolchain.identity,
                          device.multiprocessors, environment.seed, timing, reference::rules_version));
  Query(database,
        "INSERT OR IGNORE INTO environments (identity, device, kind, architecture, multiprocessors, shared_bytes, "
        "cache_bytes, vector_bytes, vector_registers, driver, compiler, seed, timing, rules) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        identity, device.model, kind_names.at(static_cast<size_t>(device.kind)), device.architecture,
        device.multiprocessors, device.shared_bytes_per_cube, device.cache_bytes, device.vector_bytes,
        device.vector_registers, device.driver, environment.toolchain.name, std::to_string(environment.seed), timing,
        reference::rules_version)
      .exec();
  Query found(database, "SELECT id FROM environments WHERE identity = ?", identity);
  found.executeStep();
  return found.number("id");
}

int64_t problem_id(SQLite::Database& database, const Problem& problem) {
  Query(database, "INSERT OR IGNORE INTO problems (line, op, dtype, flops, bytes) VALUES (?, ?, ?, ?, ?)", problem.line,
        problem.op, name_of(problem.dtype), problem.flops, problem.bytes())
      .exec();
  Query found(database, "SELECT id FROM problems WHERE line = ?", problem.line);
  found.executeStep();
  return found.number("id");
}

std::optional<Ceilings> read_ceilings(Query& environment) {
  if (environment.isColumnNull("bytes_per_us")) {
    return std::nullopt;
  }
  return Ceilings{.launches = environment.getColumn("launches_per_us"),
                  .bytes = environment.getColumn("bytes_per_us"),
                  .fma_flops = environment.getColumn("fma_flops_per_us"),
                  .tensor_flops = environment.getColumn("tensor_flops_per_us")};
}

Status status_named(std::string_view name) {
  const auto* found = std::ranges::find(status_names, name);
  if (found == status_names.end()) {
    throw SQLite::Exception(fmt::format("a result has the unknown status {}", excerpt(name)));
  }
  return static_cast<Status>(found - status_names.begin());
}

std::vector<Result> read_results(SQLite::Database& database, const Shelf& shelf) {
  std::vector<Result> results;
  // With max(), SQLite takes the other columns from the row that has it.
  Query row(
      database,
      "SELECT max(id) AS id, strategy, tiling, vendor, approximate, status, reason, reproduce, samples_us, fingerprint "
      "FROM results WHERE problem = ? AND environment = ? GROUP BY strategy, tiling ORDER BY 1",
      shelf.problem, shelf.environment);
  while (row.executeStep()) {
    results.push_back({.strategy = row.text("strategy"),
                       .tiling = row.text("tiling"),
                       .vendor = row.number("vendor") != 0,
                       .approximate = row.number("approximate") != 0,
                       .status = status_named(row.text("status")),
                       .reason = row.text("reason"),
                       .reproduce = row.text("reproduce"),
                       .samples_us = from_list<double>(row.text("samples_us")),
                       .fingerprint = row.text("fingerprint"),
                       .id = row.number("id")});
  }
  return results;
}

std::vector<Race> read_races(SQLite::Database& database, const Shelf& shelf) {
  std::vector<Race> races;
  Query row(database,
            "SELECT id, field, control_us, result, samples_us FROM races JOIN finalists ON race = id "
            "WHERE problem = ? AND environment = ? ORDER BY id, result",
            shelf.problem, shelf.environment);
  for (int64_t last = 0; row.executeStep(); last = row.number("id")) {
    if (row.number("id") != last) {
      races.push_back(
          {.field = from_list<int64_t>(row.text("field")), .control_us = from_list<double>(row.text("control_us"))});
    }
    races.back().entries.push_back(
        {.result = row.number("result"), .samples_us = from_list<double>(row.text("samples_us"))});
  }
  return races;
}

/// A check's verdicts add to a run's results, and overrule them where they are later failures.
void add_verdicts(std::vector<Result>& results, const std::vector<Result>& verdicts) {
  std::map<std::pair<std::string, std::string>, size_t> places;
  for (size_t i = 0; i < results.size(); ++i) {
    places[{results[i].strategy, results[i].tiling}] = i;
  }
  for (const Result& verdict : verdicts) {
    const auto found = places.find({verdict.strategy, verdict.tiling});
    if (found == places.end()) {
      results.push_back(verdict);
    } else if (Result& timed = results[found->second];
               verdict.id > timed.id &&
               (is_failure(verdict.status) || (verdict.status == Status::passed && !timed.is_timed()))) {
      timed = verdict;
    }
  }
}

/// The latest shelves of one problem, name and device.
struct Sighting {
  Standing standing;
  std::optional<Shelf> run;
  std::optional<Shelf> check;
};

std::vector<Sighting> read_sightings(SQLite::Database& database) {
  std::vector<Sighting> sightings;
  std::map<std::tuple<int64_t, std::string, std::string>, size_t> places;
  Query row(database,
            "SELECT problem, environment, name, count, line, environments.* FROM entries "
            "JOIN problems ON problems.id = problem JOIN environments ON environments.id = environment "
            "WHERE EXISTS (SELECT 1 FROM results WHERE results.problem = entries.problem "
            "AND results.environment = entries.environment) ORDER BY entries.id");
  while (row.executeStep()) {
    const Shelf shelf{.problem = row.number("problem"), .environment = row.number("environment")};
    const auto [place, is_new] =
        places.try_emplace({shelf.problem, row.text("name"), row.text("device")}, sightings.size());
    if (is_new) {
      sightings.push_back(
          {.standing = {.problem = parse_problem_line(row.text("line"), "the store"), .device = row.text("device")}});
    }
    auto& [standing, run, check] = sightings[place->second];
    standing.problem.name = row.text("name");
    standing.problem.count = row.number("count");
    const std::string timing = row.text("timing");
    (timing == "none" ? check : run) = shelf;
    if (const std::optional<Ceilings> ceilings = read_ceilings(row)) {
      standing.floor = floor_of(standing.problem, *ceilings, timing == "warm" ? row.number("cache_bytes") : 0);
    }
  }
  return sightings;
}

}  // namespace

Store::Store(std::string path, bool create) : path_(std::move(path)) {
  const std::scoped_lock lock(transaction_mutex);
  database_ = std::make_unique<SQLite::Database>(open_database(path_, create));
}

Store::~Store() = default;

void Store::freeze_all() { transaction_mutex.lock(); }

template <class Work>
auto Store::transaction(const char* begin, Work work) {
  const std::scoped_lock lock(transaction_mutex);
  // After a commit there is nothing to roll back, and the attempt is harmless.
  const std::shared_ptr<void> roll_back(nullptr, [&](void*) { database_->tryExec("ROLLBACK"); });
  try {
    database_->exec(begin);
    if constexpr (std::is_void_v<decltype(work(*database_))>) {
      work(*database_);
      database_->exec("COMMIT");
    } else {
      auto value = work(*database_);
      database_->exec("COMMIT");
      return value;
    }
  } catch (const SQLite::Exception& error) {
    throw MachineError("{}: {}", path_, error.what());
  }
}

std::vector<Shelf> Store::enter(const Environment& environment, const std::vector<Problem>& problems) {
  return transaction(writing, [&](SQLite::Database& database) {
    const int64_t here = environment_id(database, environment);
    std::vector<Shelf> shelves;
    for (const Problem& problem : problems) {
      shelves.push_back({.problem = problem_id(database, problem), .environment = here});
      Query(database, "INSERT OR REPLACE INTO entries (problem, environment, name, count) VALUES (?, ?, ?, ?)",
            shelves.back().problem, here, problem.name, problem.count)
          .exec();
    }
    return shelves;
  });
}

std::optional<Ceilings> Store::ceilings(int64_t environment) {
  return transaction(reading, [&](SQLite::Database& database) {
    Query row(database, "SELECT * FROM environments WHERE id = ?", environment);
    return row.executeStep() ? read_ceilings(row) : std::nullopt;
  });
}

void Store::set_ceilings(int64_t environment, const Ceilings& ceilings) {
  transaction(writing, [&](SQLite::Database& database) {
    Query(
        database,
        "UPDATE environments SET launches_per_us = ?, bytes_per_us = ?, fma_flops_per_us = ?, tensor_flops_per_us = ? "
        "WHERE id = ?",
        ceilings.launches, ceilings.bytes, ceilings.fma_flops, ceilings.tensor_flops, environment)
        .exec();
  });
}

std::vector<Result> Store::results(const Shelf& shelf) {
  return transaction(reading, [&](SQLite::Database& database) { return read_results(database, shelf); });
}

void Store::add(const Shelf& shelf, std::span<Result* const> results) {
  transaction(writing, [&](SQLite::Database& database) {
    for (Result* result : results) {
      const auto of_samples = [&](auto statistic) {
        return result->is_timed() ? std::optional(statistic(result->samples_us)) : std::nullopt;
      };
      Query(database,
            "INSERT INTO results (problem, environment, strategy, tiling, fingerprint, vendor, approximate, status, "
            "reason, reproduce, time_us, spread, samples_us) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            shelf.problem, shelf.environment, result->strategy, result->tiling, result->fingerprint,
            static_cast<int>(result->vendor), static_cast<int>(result->approximate), name_of(result->status),
            result->reason, result->reproduce, of_samples(median), of_samples(spread), to_list(result->samples_us))
          .exec();
      result->id = database.getLastInsertRowid();
    }
  });
}

std::vector<Race> Store::races(const Shelf& shelf) {
  return transaction(reading, [&](SQLite::Database& database) { return read_races(database, shelf); });
}

void Store::add(const Shelf& shelf, const Race& race, int64_t winner, const std::vector<SourceFile>& winner_sources) {
  transaction(writing, [&](SQLite::Database& database) {
    Query(database, "INSERT INTO races (problem, environment, field, control_us) VALUES (?, ?, ?, ?)", shelf.problem,
          shelf.environment, to_list(race.field), to_list(race.control_us))
        .exec();
    const int64_t id = database.getLastInsertRowid();
    for (const auto& [result, samples] : race.entries) {
      Query(database, "INSERT INTO finalists VALUES (?, ?, ?, ?, ?)", id, result, median(samples), spread(samples),
            to_list(samples))
          .exec();
    }
    for (const auto& [path, text] : winner_sources) {
      const std::string hash = hash_of(text);
      Query(database, "INSERT OR IGNORE INTO sources VALUES (?, ?)", hash, text).exec();
      Query(database, "INSERT OR IGNORE INTO result_sources VALUES (?, ?, ?)", winner, path, hash).exec();
    }
  });
}

std::vector<Standing> Store::standings(const std::function<bool(const Result&)>& wanted) {
  return transaction(reading, [&](SQLite::Database& database) {
    std::vector<Standing> standings;
    for (auto& [standing, run, check] : read_sightings(database)) {
      standing.timed = run.has_value();
      if (run) {
        standing.results = read_results(database, *run);
      }
      if (check) {
        add_verdicts(standing.results, read_results(database, *check));
      }
      std::erase_if(standing.results, std::not_fn(wanted));
      if (run) {
        standing.decide(read_races(database, *run));
      }
      standings.push_back(std::move(standing));
    }
    return standings;
  });
}

}  // namespace tiletune
