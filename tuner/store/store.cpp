#include "tuner/store/store.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <unordered_set>

#include "catalogue/key.hpp"
#include "tuner/hash.hpp"
#include "tuner/statistics.hpp"
#include "tuner/store/database.hpp"

namespace tiletune {
namespace {

/// Nanoseconds since 1970, so that rows of different stores fall into order. A clock that is behind still counts on
/// from the `latest` row.
int64_t next_id(Query&& latest) {
  latest.step();
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  return std::max<int64_t>(now.count(), latest[0].getInt64() + 1);
}

int64_t add_environment(Database& database, const Environment& environment) {
  const DeviceInfo& device = environment.device;
  const int64_t id =
      id_of(fmt::format("{}\n{}\n{}\n{} {} {} {}", device.model, device.driver, environment.toolchain.identity,
                        device.multiprocessors, environment.seed, name_of(environment.timing), environment.rules));
  database
      .query(
          "INSERT OR IGNORE INTO environments VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, NULL, "
          "NULL)",
          id, device.model, name_of(device.kind), device.architecture, device.multiprocessors,
          device.shared_bytes_per_cube, device.cache_bytes, device.vector_bytes, device.vector_registers, device.driver,
          environment.toolchain.name, environment.toolchain.identity, std::to_string(environment.seed),
          name_of(environment.timing), environment.rules)
      .run();
  return id;
}

Status status_named(std::string_view name) {
  const auto* found = std::ranges::find(status_names, name);
  if (found == status_names.end()) {
    throw SQLite::Exception(fmt::format("a result has the unknown status {}", excerpt(name)));
  }
  return static_cast<Status>(found - status_names.begin());
}

// A ceiling is the most that was ever measured, and a name has the count of its latest run.
constexpr const char* union_of_rows = R"(
INSERT OR IGNORE INTO problems SELECT * FROM other.problems;
INSERT INTO environments SELECT * FROM other.environments WHERE true ON CONFLICT (id) DO UPDATE SET
  cache_bytes = max(cache_bytes, excluded.cache_bytes),
  launches_per_us = coalesce(max(launches_per_us, excluded.launches_per_us), launches_per_us, excluded.launches_per_us),
  bytes_per_us = coalesce(max(bytes_per_us, excluded.bytes_per_us), bytes_per_us, excluded.bytes_per_us),
  fma_flops_per_us =
    coalesce(max(fma_flops_per_us, excluded.fma_flops_per_us), fma_flops_per_us, excluded.fma_flops_per_us),
  tensor_flops_per_us =
    coalesce(max(tensor_flops_per_us, excluded.tensor_flops_per_us), tensor_flops_per_us, excluded.tensor_flops_per_us);
INSERT INTO entries SELECT * FROM other.entries WHERE true ON CONFLICT (problem, environment, name) DO UPDATE SET
  count = excluded.count, id = excluded.id WHERE (excluded.id, excluded.count) > (id, count);
INSERT OR IGNORE INTO results SELECT * FROM other.results;
INSERT OR IGNORE INTO races SELECT * FROM other.races;
INSERT OR IGNORE INTO finalists SELECT * FROM other.finalists;
INSERT OR IGNORE INTO sources SELECT * FROM other.sources;
INSERT OR IGNORE INTO result_sources SELECT * FROM other.result_sources;
)";

}  // namespace

int64_t problem_id(const Problem& problem) { return id_of(problem.line); }

Store::Store(std::string path, bool create) : database_(std::make_unique<Database>(std::move(path), create)) {}

Store::~Store() = default;

void Store::freeze_all() { Database::freeze_all(); }

std::vector<Shelf> Store::enter(const Environment& environment, const std::vector<Problem>& problems) {
  return database_->write([&] {
    const int64_t here = add_environment(*database_, environment);
    const int64_t first = next_id(database_->query(
        "SELECT max((SELECT max(id) FROM entries WHERE environment = environments.id)) FROM environments"));
    std::vector<Shelf> shelves;
    for (const Problem& problem : problems) {
      const int64_t id = problem_id(problem);
      database_
          ->query("INSERT OR IGNORE INTO problems VALUES (?, ?, ?, ?, ?, ?, ?)", id, problem.line, key_text(problem),
                  problem.op, name_of(problem.dtype), problem.flops, problem.bytes())
          .run();
      // A problem that one catalogue lists twice is called as often as both say.
      database_
          ->query(
              "INSERT INTO entries VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (problem, environment, name) DO UPDATE "
              "SET count = ?4 + iif(id >= ?6, count, 0), id = iif(id >= ?6, id, ?5)",
              id, here, problem.name, problem.count, first + std::ssize(shelves), first)
          .run();
      shelves.push_back({.problem = id, .environment = here});
    }
    return shelves;
  });
}

std::optional<Ceilings> Store::ceilings(int64_t environment) {
  return database_->read([&]() -> std::optional<Ceilings> {
    Query row = database_->query(
        "SELECT launches_per_us, bytes_per_us, fma_flops_per_us, tensor_flops_per_us FROM environments "
        "WHERE id = ? AND bytes_per_us IS NOT NULL",
        environment);
    if (!row.step()) {
      return std::nullopt;
    }
    return Ceilings{.launches = row[0], .bytes = row[1], .fma_flops = row[2], .tensor_flops = row[3]};
  });
}

void Store::set_ceilings(int64_t environment, const Ceilings& ceilings) {
  database_->write([&] {
    database_
        ->query(
            "UPDATE environments SET launches_per_us = ?, bytes_per_us = ?, fma_flops_per_us = ?, "
            "tensor_flops_per_us = ? WHERE id = ?",
            ceilings.launches, ceilings.bytes, ceilings.fma_flops, ceilings.tensor_flops, environment)
        .run();
  });
}

std::vector<Result> Store::results(const Shelf& shelf) {
  return database_->read([&] {
    std::vector<Result> results;
    std::unordered_set<std::string> seen;
    Query row = database_->query(
        "SELECT strategy, tiling, vendor, approximate, status, reason, reproduce, samples_us, fingerprint, id "
        "FROM results WHERE problem = ? AND environment = ? ORDER BY id DESC",
        shelf.problem, shelf.environment);
    while (row.step()) {
      Result result{.strategy = row[0].getText(), .tiling = row[1].getText()};
      if (seen.insert(result.candidate()).second) {
        result.vendor = row[2].getInt() != 0;
        result.approximate = row[3].getInt() != 0;
        result.status = status_named(row[4].getText());
        result.reason = row[5].getText();
        result.reproduce = row[6].getText();
        result.samples_us = from_list<double>(row[7].getText());
        result.fingerprint = row[8].getText();
        result.id = row[9].getInt64();
        results.push_back(std::move(result));
      }
    }
    std::ranges::reverse(results);
    return results;
  });
}

void Store::add(const Shelf& shelf, std::span<Result* const> results) {
  database_->write([&] {
    int64_t id = next_id(database_->query("SELECT max(id) FROM results WHERE problem = ?", shelf.problem));
    for (Result* result : results) {
      const auto of_samples = [&](auto statistic) {
        return result->is_timed() ? std::optional(statistic(result->samples_us)) : std::nullopt;
      };
      result->id = id++;
      database_
          ->query("INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", shelf.problem,
                  shelf.environment, result->id, result->strategy, result->tiling, result->fingerprint, result->vendor,
                  result->approximate, name_of(result->status), result->reason, result->reproduce, of_samples(median),
                  of_samples(spread), to_list(result->samples_us))
          .run();
    }
  });
}

std::optional<Result> Store::last_winner(const Shelf& shelf) {
  return database_->read([&]() -> std::optional<Result> {
    Query row = database_->query(R"(
SELECT strategy, tiling FROM finalists CROSS JOIN results USING (problem, environment)
WHERE problem = ?1 AND results.id = result AND NOT vendor
  AND environment IN (SELECT id FROM environments WHERE device = (SELECT device FROM environments WHERE id = ?2))
ORDER BY race DESC, finalists.time_us LIMIT 1)",
                                 shelf.problem, shelf.environment);
    return row.step() ? std::optional(Result{.strategy = row[0].getText(), .tiling = row[1].getText()}) : std::nullopt;
  });
}

std::vector<Race> Store::races(const Shelf& shelf) {
  return database_->read([&] {
    std::vector<Race> races;
    Query race = database_->query(
        "SELECT id, field, control_us, sm_mhz, memory_mhz, throttled FROM races "
        "LEFT JOIN clocks USING (problem, environment, id) WHERE problem = ? AND environment = ? ORDER BY id",
        shelf.problem, shelf.environment);
    while (race.step()) {
      races.push_back(
          {.field = from_list<int64_t>(race[1].getText()), .control_us = from_list<double>(race[2].getText())});
      if (!race[3].isNull()) {
        races.back().clocks = {.sm_mhz = race[3], .memory_mhz = race[4], .throttled = race[5].getInt() != 0};
      }
      Query finalist = database_->query(
          "SELECT result, samples_us FROM finalists WHERE problem = ? AND environment = ? AND race = ?", shelf.problem,
          shelf.environment, race[0].getInt64());
      while (finalist.step()) {
        races.back().entries.push_back(
            {.result = finalist[0].getInt64(), .samples_us = from_list<double>(finalist[1].getText())});
      }
    }
    return races;
  });
}

void Store::add(const Shelf& shelf, const Race& race, int64_t winner, const std::vector<SourceFile>& winner_sources) {
  const auto [problem, environment] = shelf;
  database_->write([&, problem = problem, environment = environment] {
    const int64_t id = next_id(database_->query("SELECT max(id) FROM races WHERE problem = ?", problem));
    database_
        ->query("INSERT INTO races VALUES (?, ?, ?, ?, ?)", problem, environment, id, to_list(race.field),
                to_list(race.control_us))
        .run();
    if (const std::optional<Clocks>& clocks = race.clocks) {
      database_
          ->query("INSERT INTO clocks VALUES (?, ?, ?, ?, ?, ?)", problem, environment, id, clocks->sm_mhz,
                  clocks->memory_mhz, clocks->throttled)
          .run();
    }
    for (const auto& [result, samples] : race.entries) {
      database_
          ->query("INSERT INTO finalists VALUES (?, ?, ?, ?, ?, ?, ?)", problem, environment, id, result,
                  median(samples), spread(samples), to_list(samples))
          .run();
    }
    for (const auto& [path, text] : winner_sources) {
      const std::string hash = hash_of(text);
      database_->query("INSERT OR IGNORE INTO sources VALUES (?, ?)", hash, text).run();
      database_
          ->query("INSERT OR IGNORE INTO result_sources VALUES (?, ?, ?, ?, ?)", problem, environment, winner, path,
                  hash)
          .run();
    }
  });
}

void Store::verify() const {
  database_->read([&] {
    if (Query verdict = database_->query("PRAGMA quick_check(1)"); !verdict.step() || verdict[0].getString() != "ok") {
      throw SQLite::Exception("", SQLITE_CORRUPT);
    }
  });
}

void Store::merge(const Store& other) {
  const std::filesystem::path path = std::filesystem::absolute(other.database().path());
  if (std::filesystem::equivalent(path, database_->path())) {
    return;
  }
  database_->guard([&] { database_->query("ATTACH ? AS other", path.string()).run(); });
  // BEGIN IMMEDIATE would lock the other store for writing too.
  database_->read([&] {
    database_->execute(union_of_rows);
    if (other.database().format() >= 2) {
      database_->execute("INSERT OR IGNORE INTO clocks SELECT * FROM other.clocks");
    }
  });
  database_->guard([&] { database_->execute("DETACH other"); });
}

}  // namespace tiletune
