#include "tuner/store/database.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <charconv>
#include <filesystem>

#include "catalogue/errors.hpp"
#include "catalogue/text.hpp"

namespace tiletune {
namespace {

constexpr int application_id = 0x74696C65;  // "tile"
constexpr int schema_version = 1;
constexpr int busy_milliseconds = 120'000;

// docs/store.md describes each table. The journal stays in its default mode, because WAL needs all processes on
// one host, and home folders on clusters are network file systems.
constexpr const char* schema = R"(
CREATE TABLE problems (
  id INTEGER PRIMARY KEY,
  line TEXT NOT NULL UNIQUE,
  op TEXT NOT NULL,
  dtype TEXT NOT NULL,
  flops REAL NOT NULL,
  bytes REAL NOT NULL
);
CREATE TABLE environments (
  id INTEGER PRIMARY KEY,
  identity TEXT NOT NULL UNIQUE,
  device TEXT NOT NULL,
  kind TEXT NOT NULL,
  architecture INTEGER NOT NULL,
  multiprocessors INTEGER NOT NULL,
  shared_bytes INTEGER NOT NULL,
  cache_bytes INTEGER NOT NULL,
  vector_bytes INTEGER NOT NULL,
  vector_registers INTEGER NOT NULL,
  driver TEXT NOT NULL,
  compiler TEXT NOT NULL,
  seed TEXT NOT NULL,
  timing TEXT NOT NULL,
  rules INTEGER NOT NULL,
  launches_per_us REAL,
  bytes_per_us REAL,
  fma_flops_per_us REAL,
  tensor_flops_per_us REAL
);
CREATE TABLE entries (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  problem INTEGER NOT NULL REFERENCES problems,
  environment INTEGER NOT NULL REFERENCES environments,
  name TEXT NOT NULL,
  count INTEGER NOT NULL,
  UNIQUE (problem, environment, name)
);
CREATE TABLE results (
  id INTEGER PRIMARY KEY,
  problem INTEGER NOT NULL REFERENCES problems,
  environment INTEGER NOT NULL REFERENCES environments,
  strategy TEXT NOT NULL,
  tiling TEXT NOT NULL,
  fingerprint TEXT NOT NULL,
  vendor INTEGER NOT NULL,
  approximate INTEGER NOT NULL,
  status TEXT NOT NULL,
  reason TEXT NOT NULL,
  reproduce TEXT NOT NULL,
  time_us REAL,
  spread REAL,
  samples_us TEXT NOT NULL,
  recorded TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ'))
);
CREATE INDEX results_by_candidate ON results (problem, environment, strategy, tiling);
CREATE TABLE races (
  id INTEGER PRIMARY KEY,
  problem INTEGER NOT NULL REFERENCES problems,
  environment INTEGER NOT NULL REFERENCES environments,
  field TEXT NOT NULL,
  control_us TEXT NOT NULL,
  recorded TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ'))
);
CREATE INDEX races_by_problem ON races (problem, environment);
CREATE TABLE finalists (
  race INTEGER NOT NULL REFERENCES races,
  result INTEGER NOT NULL REFERENCES results,
  time_us REAL NOT NULL,
  spread REAL NOT NULL,
  samples_us TEXT NOT NULL,
  PRIMARY KEY (race, result)
) WITHOUT ROWID;
CREATE TABLE sources (
  hash TEXT PRIMARY KEY,
  text TEXT NOT NULL
);
CREATE TABLE result_sources (
  result INTEGER NOT NULL REFERENCES results,
  path TEXT NOT NULL,
  hash TEXT NOT NULL REFERENCES sources,
  PRIMARY KEY (result, path)
) WITHOUT ROWID;
)";

bool is_blank(SQLite::Database& database) {
  return database
             .execAndGet(
                 "SELECT (SELECT count(*) FROM sqlite_master) = 0 AND application_id = 0 FROM pragma_application_id")
             .getInt() != 0;
}

void lay_out_tables(SQLite::Database& database) {
  database.exec("BEGIN IMMEDIATE");
  if (is_blank(database)) {  // Another process may have been quicker.
    database.exec(
        fmt::format("{}PRAGMA application_id = {}; PRAGMA user_version = {};", schema, application_id, schema_version));
  }
  database.exec("COMMIT");
}

}  // namespace

SQLite::Database open_database(const std::string& path, bool create) {
  if (std::error_code ignored; !create && !std::filesystem::exists(path, ignored)) {
    throw MachineError("{}: there is no such store; `tiletune run` creates one", path);
  }
  try {
    // Even a reader may have to roll back what a killed run left half done. SQLite falls back to read-only by itself.
    // An absolute path is never taken for a URI or for :memory:.
    SQLite::Database database(std::filesystem::absolute(path).string(),
                              SQLITE_OPEN_READWRITE | (create ? SQLITE_OPEN_CREATE : 0), busy_milliseconds);
    if (create && is_blank(database)) {
      lay_out_tables(database);
    }
    if (database.execAndGet("PRAGMA application_id").getInt() != application_id) {
      throw MachineError("{}: not a tiletune store; name another file with --db", path);
    }
    if (const int version = database.execAndGet("PRAGMA user_version").getInt(); version != schema_version) {
      throw MachineError("{}: this store has format {}, and this tiletune reads format {}; upgrade tiletune", path,
                         version, schema_version);
    }
    return database;
  } catch (const SQLite::Exception& error) {
    throw MachineError(
        "{}: {}", path,
        error.getErrorCode() == SQLITE_NOTADB ? "not a tiletune store; name another file with --db" : error.what());
  }
}

template <class Number>
std::string to_list(const std::vector<Number>& numbers) {
  return fmt::format("[{}]", fmt::join(numbers, ","));
}

template <class Number>
std::vector<Number> from_list(std::string_view text) {
  std::vector<Number> numbers;
  if (text.size() > 2) {
    for (const std::string_view item : split(text.substr(1, text.size() - 2), ',')) {
      std::from_chars(item.begin(), item.end(), numbers.emplace_back());
    }
  }
  return numbers;
}

template std::string to_list(const std::vector<double>&);
template std::string to_list(const std::vector<int64_t>&);
template std::vector<double> from_list(std::string_view);
template std::vector<int64_t> from_list(std::string_view);

}  // namespace tiletune
