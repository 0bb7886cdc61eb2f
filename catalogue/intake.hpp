#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "catalogue/problem.hpp"

namespace tiletune {

/// What the user says of all sources.
struct ReadOptions {
  std::vector<Setting> overrides;  ///< Each holds for the operations that take its field and value.
  std::vector<Setting> columns;    ///< A field, and the header of its column.
  std::string format;              ///< Empty, to recognise it.
};

/// Thrown for an entry of another tool's file that has no equivalent here. Entries are counted by `reason`.
struct Skip : std::exception {
  explicit Skip(std::string reason, std::string detail = "") : reason(std::move(reason)), detail(std::move(detail)) {}

  std::string reason;
  std::string detail;
};

/// One kind of skip or note.
struct Remark {
  int64_t entries = 0;
  std::string first_place;
  std::string first_detail;
};

/// What became of the entries of imported files. Each is taken, merged or skipped.
struct Tally {
  int64_t taken = 0;
  int64_t merged = 0;
  int64_t skipped = 0;
  std::map<std::string, Remark> skips;
  std::map<std::string, Remark> notes;

  /// A line for the counts, and one for each kind of skip and note.
  [[nodiscard]] std::string text() const;
};

/// Collects the problems of one or more sources.
class Intake {
 public:
  /// Throws an InputError for a field or value that no operation takes.
  explicit Intake(ReadOptions options = {});

  [[nodiscard]] const ReadOptions& options() const { return options_; }
  [[nodiscard]] const Tally& tally() const { return tally_; }
  /// Whether any source was in a form that is imported.
  [[nodiscard]] bool has_imported() const { return has_imported_; }
  [[nodiscard]] const std::vector<Problem>& problems() const { return problems_; }
  /// Throws an InputError if an override or a column applied to none of them.
  std::vector<Problem> take_problems();

  /// With the overrides.
  Problem make(std::vector<Setting> settings, const std::string& place);
  void use_columns() { has_used_columns_ = true; }
  void add(Problem problem);
  /// Adds the problem, or its count to an earlier one that was merged under the same `identity`.
  /// `entries` is how many entries of the file it stands for.
  void merge(Problem problem, const std::string& identity, int64_t entries);

  void skip(const Skip& skip, const std::string& place, int64_t entries);
  void note(const std::string& text, const std::string& place, int64_t entries = 1);

 private:
  ReadOptions options_;
  /// By operation, the indices of the overrides that it takes.
  std::map<std::string, std::vector<size_t>> overrides_of_;
  std::vector<bool> applied_;
  std::vector<Problem> problems_;
  std::unordered_map<std::string, size_t> merged_;
  Tally tally_;
  bool has_imported_ = false;
  bool has_used_columns_ = false;
};

}  // namespace tiletune
