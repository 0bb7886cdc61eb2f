#include <SQLiteCpp/SQLiteCpp.h>
#include <sqlite3.h>

#include "app/export/writers.hpp"
#include "app/formats/csv.hpp"
#include "app/formats/json.hpp"
#include "catalogue/key.hpp"

namespace tiletune::exports {
namespace {

constexpr const char* columns = "name,count,line,key,device,strategy,tiling,time_us,spread,vendor_us,floor_us";

constexpr const char* schema = R"(
PRAGMA page_size = 1024;
PRAGMA user_version = 1;
CREATE TABLE winners (
  name TEXT NOT NULL, count INTEGER NOT NULL, line TEXT NOT NULL, key TEXT NOT NULL, device TEXT NOT NULL,
  strategy TEXT NOT NULL, tiling TEXT NOT NULL, time_us REAL NOT NULL, spread REAL NOT NULL, vendor_us REAL, floor_us REAL,
  PRIMARY KEY (line, device, name)
) WITHOUT ROWID)";

void each_row(Winners& winners, const std::function<void(const std::vector<Cell>&)>& visit) {
  winners.each([&](const Winner& winner) {
    const Standing& standing = winner.standing;
    const Problem& problem = standing.problem;
    const Result& best = winner.advice.result;
    visit({problem.name, static_cast<double>(problem.count), problem.line, key_text(problem), standing.device,
           best.strategy, best.tiling, best.time_us(), spread(best.samples_us), standing.time_of(standing.vendor),
           standing.floor_us()});
  });
}

}  // namespace

void write_json(std::ostream& out, Winners& winners) {
  JsonDocument document(out);
  winners.each([&](const Winner& winner) {
    const Standing& standing = winner.standing;
    document.add(JsonDocument::entry(standing.problem, standing.device)
                     .text("key", key_text(standing.problem))
                     .number("floor_us", standing.floor_us())
                     .raw("best", candidate_as_json(winner.advice.result).str())
                     .raw("vendor", winner_as_json(standing, standing.vendor)));
  });
  document.close();
}

void write_csv(std::ostream& out, Winners& winners) {
  out << columns << '\n';
  each_row(winners, [&](const std::vector<Cell>& row) { write_csv_row(out, row); });
}

void write_sqlite(std::ostream& out, Winners& winners) {
  SQLite::Database database(":memory:", SQLite::OPEN_READWRITE);
  database.exec(schema);
  SQLite::Statement insert(database, "INSERT INTO winners VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
  each_row(winners, [&](const std::vector<Cell>& row) {
    insert.clearBindings();
    int index = 0;
    for (const Cell& cell : row) {
      ++index;
      if (const auto* text = std::get_if<std::string_view>(&cell)) {
        insert.bind(index, std::string(*text));
      } else if (const std::optional<double> number = std::get<std::optional<double>>(cell)) {
        insert.bind(index, *number);
      }
    }
    insert.exec();
    insert.reset();
  });
  database.exec("VACUUM");
  sqlite3_int64 size = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> bytes(sqlite3_serialize(database.getHandle(), "main", &size, 0),
                                                              sqlite3_free);
  if (!bytes) {
    throw std::bad_alloc();
  }
  out.write(reinterpret_cast<const char*>(bytes.get()), size);
}

}  // namespace tiletune::exports
