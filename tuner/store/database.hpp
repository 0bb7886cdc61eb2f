#pragma once

#include <SQLiteCpp/SQLiteCpp.h>

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "catalogue/errors.hpp"

namespace tiletune {

/// A statement with its parameters bound. It is free for the next use once this is gone.
class Query {
 public:
  template <class... Values>
  explicit Query(SQLite::Statement& statement, const Values&... values) : statement_(statement) {
    [[maybe_unused]] int index = 0;
    (bind(++index, values), ...);
  }
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;
  ~Query() { statement_.tryReset(); }

  /// Goes to the first or next row, if there is one.
  bool step() { return statement_.executeStep(); }
  void run() { statement_.exec(); }

  SQLite::Column operator[](int column) const { return statement_.getColumn(column); }
  [[nodiscard]] SQLite::Column named(const char* column) const { return statement_.getColumn(column); }

 private:
  template <class T>
  void bind(int index, const T& value) {
    statement_.bind(index, value);
  }
  void bind(int index, bool value) { statement_.bind(index, static_cast<int>(value)); }
  void bind(int index, std::string_view value) { statement_.bind(index, std::string(value)); }
  void bind(int index, const std::optional<double>& value) {
    value ? statement_.bind(index, *value) : statement_.bind(index);
  }

  SQLite::Statement& statement_;
};

/// An open store. Every failure is a MachineError that names the file.
class Database {
 public:
  /// With `create`, lays out the tables of a new file and migrates an older store. Throws, having changed nothing, if
  /// it is anything but a store that this version can read.
  Database(std::string path, bool create);

  /// Gives any transaction in this process a moment to end, and lets no other begin. One that takes longer may be
  /// waiting for another process, and SQLite rolls it back.
  static void freeze_all() { static_cast<void>(mutex().try_lock_for(std::chrono::seconds(2))); }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] int format() const { return format_; }

  template <class Work>
  auto read(Work work) {
    return transaction("BEGIN", work);
  }
  template <class Work>
  auto write(Work work) {
    return transaction("BEGIN IMMEDIATE", work);
  }
  /// For what SQLite allows only outside a transaction.
  template <class Work>
  auto guard(Work work) {
    const std::scoped_lock lock(mutex());
    try {
      return work();
    } catch (const SQLite::Exception& error) {
      fail(error);
    }
  }

  /// Each text is prepared once.
  template <class... Values>
  Query query(const char* sql, const Values&... values) {
    return Query(statements_.try_emplace(sql, *connection_, sql).first->second, values...);
  }
  void execute(const char* sql) { connection_->exec(sql); }

 private:
  static std::timed_mutex& mutex();
  [[noreturn]] void fail(const SQLite::Exception& error) const;
  bool is_blank();
  void check_format();
  void migrate();

  template <class Work>
  auto transaction(const char* begin, Work work) {
    return guard([&] {
      // After a commit there is nothing to roll back, and the attempt is harmless.
      const std::shared_ptr<void> roll_back(nullptr, [&](void*) { connection_->tryExec("ROLLBACK"); });
      query(begin).run();
      if constexpr (std::is_void_v<decltype(work())>) {
        work();
        query("COMMIT").run();
      } else {
        auto value = work();
        query("COMMIT").run();
        return value;
      }
    });
  }

  std::string path_;
  int format_ = 0;
  std::unique_ptr<SQLite::Database> connection_;
  std::map<const char*, SQLite::Statement> statements_;
};

/// Lists of numbers are stored as JSON arrays, which SQLite's json_each can read.
template <class Number>
std::string to_list(const std::vector<Number>& numbers);

template <class Number>
std::vector<Number> from_list(std::string_view text);

}  // namespace tiletune
