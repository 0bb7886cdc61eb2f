#include "tuner/store/archive.hpp"

#include <algorithm>
#include <unordered_map>

#include "catalogue/problem_lines.hpp"
#include "tuner/store/database.hpp"

namespace tiletune {
namespace {

template <class Enum, size_t Count>
Enum named(const std::array<std::string_view, Count>& names, std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw SQLite::Exception(fmt::format("an environment has the unknown value {}", excerpt(name)));
  }
  return static_cast<Enum>(found - names.begin());
}

Environment environment_in(const Query& row) {
  const auto kind = named<DeviceKind>(device_kind_names, row.named("kind").getText());
  return {.device = {.kind = kind,
                     .id = std::string(name_of(kind)),
                     .model = row.named("device").getText(),
                     .driver = row.named("driver").getText(),
                     .architecture = row.named("architecture").getInt(),
                     .multiprocessors = std::max(row.named("multiprocessors").getInt(), 1),
                     .shared_bytes_per_cube = row.named("shared_bytes").getInt64(),
                     .cache_bytes = row.named("cache_bytes").getInt64(),
                     .vector_bytes = row.named("vector_bytes").getInt(),
                     .vector_registers = row.named("vector_registers").getInt()},
          .toolchain = {.name = row.named("compiler").getText(), .identity = row.named("compiler_identity").getText()},
          .seed = std::strtoull(row.named("seed").getText(), nullptr, 10),
          .timing = named<Timing>(timing_names, row.named("timing").getText()),
          .rules = row.named("rules").getInt()};
}

// Each query for sightings gives these columns, oldest first. A run that was stopped may have entries with no results.
#define TILETUNE_SIGHTINGS(condition)                                                                          \
  "SELECT problem, environment, name, count, line, device, timing = 'none' FROM entries "                      \
  "JOIN problems ON problems.id = problem JOIN environments ON environments.id = environment WHERE " condition \
  " AND EXISTS (SELECT 1 FROM results WHERE results.problem = entries.problem "                                \
  "AND results.environment = entries.environment) ORDER BY entries.id, problem, environment, name"

void update(Sighting& sighting, const Query& row) {
  const bool is_check = row[6].getInt() != 0;
  (is_check ? sighting.check : sighting.run) = Shelf{.problem = row[0].getInt64(), .environment = row[1].getInt64()};
  if (!is_check || !sighting.run) {
    sighting.name = row[2].getString();
    sighting.count = row[3].getInt64();
  }
  sighting.line = row[4].getText();
  sighting.device = row[5].getText();
}

/// A check's verdicts add to a run's results, and overrule them where they are later failures.
void add_verdicts(std::vector<Result>& results, const std::vector<Result>& verdicts) {
  std::unordered_map<std::string, size_t> places;
  for (size_t i = 0; i < results.size(); ++i) {
    places[results[i].candidate()] = i;
  }
  for (const Result& verdict : verdicts) {
    const auto found = places.find(verdict.candidate());
    if (found == places.end()) {
      results.push_back(verdict);
    } else if (Result& timed = results[found->second];
               verdict.id > timed.id &&
               (is_failure(verdict.status) || (verdict.status == Status::passed && !timed.is_timed()))) {
      timed = verdict;
    }
  }
}

}  // namespace

Archive::Archive(Store& store, std::optional<Timing> timing) : store_(store) {
  Database& database = store.database();
  std::vector<std::pair<int64_t, Environment>> rows = database.read([&] {
    std::vector<std::pair<int64_t, Environment>> all;
    for (Query row =
             database.query("SELECT *, (SELECT max(id) FROM entries WHERE environment = environments.id) AS used "
                            "FROM environments WHERE used IS NOT NULL ORDER BY used, id");
         row.step();) {
      all.emplace_back(row.named("id").getInt64(), environment_in(row));
    }
    return all;
  });
  for (auto& [id, environment] : rows) {
    if (timing && environment.timing != Timing::none && environment.timing != *timing) {
      continue;
    }
    environment.ceilings = store.ceilings(id);
    used_.push_back(environments_[id] = std::make_shared<const Environment>(std::move(environment)));
  }
}

std::vector<std::shared_ptr<const Environment>> Archive::devices() const {
  std::map<std::string, std::shared_ptr<const Environment>> latest;
  for (const auto& environment : used_) {
    auto& known = latest[environment->device.model];
    known = !known || known->timing == Timing::none || environment->timing != Timing::none ? environment : known;
  }
  std::vector<std::shared_ptr<const Environment>> devices;
  std::ranges::transform(latest, std::back_inserter(devices), [](const auto& device) { return device.second; });
  return devices;
}

std::vector<Sighting> Archive::sightings() {
  Database& database = store_.database();
  return database.read([&] {
    std::vector<Sighting> sightings;
    std::map<std::tuple<int64_t, std::string, std::string>, size_t> places;
    std::map<std::pair<int64_t, std::string>, Sighting> latest;
    for (Query row = database.query(TILETUNE_SIGHTINGS("true")); row.step();) {
      // A run that began after this archive was opened is not part of it.
      if (environments_.contains(row[1].getInt64())) {
        const auto [place, is_new] =
            places.try_emplace({row[0].getInt64(), row[2].getString(), row[5].getText()}, sightings.size());
        update(is_new ? sightings.emplace_back() : sightings[place->second], row);
        update(latest[{row[0].getInt64(), row[5].getText()}], row);
      }
    }
    for (const auto& [identity, place] : places) {
      const Sighting& newest = latest[{std::get<0>(identity), std::get<2>(identity)}];
      sightings[place].run = newest.run;
      sightings[place].check = newest.check;
    }
    return sightings;
  });
}

Standing Archive::latest(int64_t problem, const std::string& device) {
  Database& database = store_.database();
  Sighting sighting;
  database.read([&] {
    for (Query row = database.query(TILETUNE_SIGHTINGS("problem = ? AND device = ?"), problem, device); row.step();) {
      if (environments_.contains(row[1].getInt64())) {
        update(sighting, row);
      }
    }
  });
  return sighting.run ? standing(sighting) : Standing();
}

std::vector<int64_t> Archive::largest_with_key(const std::string& key, const std::string& device, size_t most) {
  Database& database = store_.database();
  return database.read([&] {
    std::vector<int64_t> ids;
    for (Query row = database.query(
             "SELECT id FROM problems WHERE key = ? AND EXISTS (SELECT 1 FROM races WHERE problem = problems.id AND "
             "environment IN (SELECT id FROM environments WHERE device = ?)) ORDER BY flops DESC, id DESC LIMIT ?",
             key, device, static_cast<int64_t>(most));
         row.step();) {
      ids.push_back(row[0].getInt64());
    }
    return ids;
  });
}

Standing Archive::standing(const Sighting& sighting, const std::function<bool(const Result&)>& wanted) {
  const auto& [line, name, count, device, run, check] = sighting;
  Standing standing{.device = device,
                    .environment = environments_.at(run.value_or(check.value_or(Shelf())).environment)};
  try {
    standing.problem = parse_problem_line(line, store_.database().path());
  } catch (const InputError& error) {
    throw MachineError("{}; was the store written by a newer tiletune?", error.what());
  }
  standing.problem.name = name;
  standing.problem.count = count;
  // The races first, so that none refers to a result that a run has added meanwhile.
  const std::vector<Race> races = run ? store_.races(*run) : std::vector<Race>();
  if (run) {
    standing.results = store_.results(*run);
  }
  if (check) {
    add_verdicts(standing.results, store_.results(*check));
  }
  if (wanted) {
    std::erase_if(standing.results, std::not_fn(wanted));
  }
  standing.decide(races);
  return standing;
}

bool Archive::has_failed(const Result& candidate, const DeviceInfo& device, std::optional<int64_t> problem) {
  Database& database = store_.database();
  // A timeout may have been the machine's doing, so any later pass clears it.
  return database.read([&] {
    return database
        .query(R"(
SELECT 1 FROM results AS failure INDEXED BY failures CROSS JOIN environments AS site ON site.id = failure.environment
WHERE strategy = ?1 AND tiling = ?2 AND status IN ('wrong', 'crashed', 'timeout', 'compile_error')
  AND problem BETWEEN ?3 AND ?4 AND (device = ?5 OR (?6 AND kind = 'emulator'))
  AND NOT EXISTS (
    SELECT 1 FROM results AS later
    WHERE later.problem = failure.problem AND later.id > failure.id
      AND later.environment IN (SELECT id FROM environments WHERE device = site.device)
      AND later.strategy = ?1 AND later.tiling = ?2 AND later.status = 'passed'
      AND (later.fingerprint <> failure.fingerprint OR failure.status = 'timeout')))",
               candidate.strategy, candidate.tiling, problem.value_or(INT64_MIN), problem.value_or(INT64_MAX),
               device.model, device.is_gpu())
        .step();
  });
}

}  // namespace tiletune
