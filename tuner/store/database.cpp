#include "tuner/store/database.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <charconv>
#include <filesystem>

#include "catalogue/text.hpp"

namespace tiletune {
namespace {

constexpr int application_id = 0x74696C65;  // "tile"
constexpr int newest_format = 2;
constexpr int smallest_page = 512;
constexpr int busy_milliseconds = 120'000;

// docs/store.md describes each table. No id depends on the file that it is in, so merging is a union of rows.
// The journal stays in its default mode, because WAL needs all processes on one host, and home folders on clusters are
// network file systems.
constexpr const char* format_1 = R"(
CREATE TABLE problems (
  id INTEGER PRIMARY KEY,
  line TEXT NOT NULL,
  key TEXT NOT NULL,
  op TEXT NOT NULL,
  dtype TEXT NOT NULL,
  flops REAL NOT NULL,
  bytes REAL NOT NULL
);
CREATE INDEX problems_by_key ON problems (key, flops);
CREATE TABLE environments (
  id INTEGER PRIMARY KEY,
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
  compiler_identity TEXT NOT NULL,
  seed TEXT NOT NULL,
  timing TEXT NOT NULL,
  rules INTEGER NOT NULL,
  launches_per_us REAL,
  bytes_per_us REAL,
  fma_flops_per_us REAL,
  tensor_flops_per_us REAL
);
CREATE TABLE entries (
  problem INTEGER NOT NULL REFERENCES problems,
  environment INTEGER NOT NULL REFERENCES environments,
  name TEXT NOT NULL,
  count INTEGER NOT NULL,
  id INTEGER NOT NULL,
  PRIMARY KEY (problem, environment, name)
) WITHOUT ROWID;
CREATE INDEX entries_by_age ON entries (environment, id);
CREATE TABLE results (
  problem INTEGER NOT NULL REFERENCES problems,
  environment INTEGER NOT NULL REFERENCES environments,
  id INTEGER NOT NULL,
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
  PRIMARY KEY (problem, environment, id)
) WITHOUT ROWID;
CREATE INDEX failures ON results (strategy, tiling) WHERE status IN ('wrong', 'crashed', 'timeout', 'compile_error');
CREATE TABLE races (
  problem INTEGER NOT NULL REFERENCES problems,
  environment INTEGER NOT NULL REFERENCES environments,
  id INTEGER NOT NULL,
  field TEXT NOT NULL,
  control_us TEXT NOT NULL,
  PRIMARY KEY (problem, environment, id)
) WITHOUT ROWID;
CREATE TABLE finalists (
  problem INTEGER NOT NULL,
  environment INTEGER NOT NULL,
  race INTEGER NOT NULL,
  result INTEGER NOT NULL,
  time_us REAL NOT NULL,
  spread REAL NOT NULL,
  samples_us TEXT NOT NULL,
  PRIMARY KEY (problem, environment, race, result),
  FOREIGN KEY (problem, environment, race) REFERENCES races,
  FOREIGN KEY (problem, environment, result) REFERENCES results
) WITHOUT ROWID;
CREATE TABLE sources (
  hash TEXT PRIMARY KEY,
  text TEXT NOT NULL
);
CREATE TABLE result_sources (
  problem INTEGER NOT NULL,
  environment INTEGER NOT NULL,
  result INTEGER NOT NULL,
  path TEXT NOT NULL,
  hash TEXT NOT NULL REFERENCES sources,
  PRIMARY KEY (problem, environment, result, path),
  FOREIGN KEY (problem, environment, result) REFERENCES results
) WITHOUT ROWID;
)";

// What format 2 adds. A store of format 1 that is only read gets it as an empty, temporary table.
constexpr const char* clocks_table = R"(TABLE clocks (
  problem INTEGER NOT NULL,
  environment INTEGER NOT NULL,
  id INTEGER NOT NULL,
  sm_mhz INTEGER NOT NULL,
  memory_mhz INTEGER NOT NULL,
  throttled INTEGER NOT NULL,
  PRIMARY KEY (problem, environment, id),
  FOREIGN KEY (problem, environment, id) REFERENCES races
) WITHOUT ROWID)";

}  // namespace

std::timed_mutex& Database::mutex() {
  static std::timed_mutex one_for_all;
  return one_for_all;
}

Database::Database(std::string path, bool create) : path_(std::move(path)) {
  if (std::error_code ignored; !create && !std::filesystem::exists(path_, ignored)) {
    throw MachineError("{}: there is no such store; `tiletune run` creates one", path_);
  }
  // Even a reader may have to roll back what a killed run left half done. SQLite falls back to read-only by itself.
  // An absolute path is never taken for a URI or for :memory:.
  guard([&] {
    connection_ = std::make_unique<SQLite::Database>(
        std::filesystem::absolute(path_).string(),
        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0), busy_milliseconds);
  });
  if (create && read([&] { return is_blank(); })) {
    write([&] {
      if (is_blank()) {  // Another process may have been quicker.
        connection_->exec(
            fmt::format("{}PRAGMA application_id = {}; PRAGMA user_version = 1;", format_1, application_id));
        migrate();
      }
    });
  }
  read([&] { check_format(); });
  if (format_ < newest_format && create) {
    write([&] { migrate(); });
  } else if (format_ < newest_format) {
    guard([&] { connection_->exec(fmt::format("CREATE TEMPORARY {}", clocks_table)); });
  }
}

void Database::migrate() {
  check_format();  // Another process may have been quicker.
  if (format_ == 1) {
    connection_->exec(fmt::format("CREATE {}; PRAGMA user_version = 2", clocks_table));
  }
  format_ = newest_format;
}

bool Database::is_blank() {
  return connection_->execAndGet("SELECT count(*) + (SELECT * FROM pragma_application_id) FROM sqlite_master")
                 .getInt64() == 0 &&
         std::filesystem::file_size(path_) % smallest_page == 0;
}

void Database::check_format() {
  const auto pragma = [&](const char* name) {
    return connection_->execAndGet(fmt::format("PRAGMA {}", name)).getInt();
  };
  if (pragma("application_id") != application_id) {
    fail(SQLite::Exception("", SQLITE_NOTADB));
  }
  format_ = pragma("user_version");
  if (format_ < 1 || format_ > newest_format) {
    throw MachineError("{}: this store has format {}, and this tiletune reads formats 1 to {}; upgrade tiletune", path_,
                       format_, newest_format);
  }
  // SQLite notices missing pages, but reads zeros for the missing end of one.
  if (std::filesystem::file_size(path_) % pragma("page_size") != 0) {
    fail(SQLite::Exception("", SQLITE_CORRUPT));
  }
}

void Database::fail(const SQLite::Exception& error) const {
  static const std::map<int, const char*> causes{
      {SQLITE_NOTADB, "not a tiletune store; name another file with --db"},
      {SQLITE_CORRUPT, "the store is truncated or damaged; copy it again, or name another file with --db"},
      {SQLITE_READONLY, "the store or its folder is read-only; name another file with --db"},
      {SQLITE_FULL, "the disk is full; all earlier results are kept, and the same command resumes"},
      {SQLITE_IOERR, "the store cannot be read or written; is the disk full, or over a quota?"},
      {SQLITE_BUSY, "another process has kept the store locked for two minutes"}};
  const auto cause = causes.find(error.getErrorCode());
  throw MachineError("{}: {}", path_, cause != causes.end() ? cause->second : error.what());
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
