#include <fmt/core.h>

#include "app/commands/commands.hpp"
#include "app/formats/json.hpp"
#include "app/formats/totals.hpp"
#include "app/holdings.hpp"
#include "app/output.hpp"
#include "app/setup.hpp"
#include "catalogue/key.hpp"
#include "tuner/devices/discovery.hpp"

namespace tiletune {
namespace {

struct Answer {
  const Problem* problem;
  Advice advice;
  bool is_outdated = false;
};

json::Object as_json(const Answer& answer, const DeviceInfo& device) {
  const Advice& advice = answer.advice;
  // A time belongs to the problem on which it was measured.
  Result best = advice.result;
  std::string measured = "null";
  if (advice.evidence) {
    measured = json::Object().text("line", advice.evidence->problem.line).number("time_us", best.time_us()).str();
  } else {
    best.status = Status::skipped;
    best.reason = "inferred, and never run";
  }
  if (advice.match != Match::exact) {
    best.samples_us.clear();
  }
  json::Object entry = JsonDocument::entry(*answer.problem, device.model);
  entry.text("key", key_text(*answer.problem)).text("match", name_of(advice.match));
  entry.flag("validated", advice.match == Match::exact).flag("outdated", answer.is_outdated);
  entry.raw("best", candidate_as_json(best).str()).raw("measured", measured);
  return entry;
}

std::string as_text(const std::vector<Answer>& answers, const DeviceInfo& device) {
  Table table({"problem", "match", "strategy", "tiling", "evidence"});
  for (const auto& [problem, advice, is_outdated] : answers) {
    std::string evidence = advice.match == Match::exact ? "validated" : "not validated";
    if (advice.evidence) {
      evidence += "; " + duration(advice.result.time_us().value_or(0)) +
                  (advice.match == Match::exact ? "" : " on " + advice.evidence->problem.line);
    }
    table.add({problem->name, std::string(name_of(advice.match)), advice.result.strategy, advice.result.tiling,
               evidence + (is_outdated ? "; outdated" : "")});
  }
  return printable(device.model) + '\n' + table.text();
}

std::vector<Answer> answers_for(const std::vector<Problem>& problems, Advisor& advisor) {
  std::vector<Answer> answers;
  std::map<const Environment*, bool> has_changed;
  for (const Problem& problem : problems) {
    const std::optional<Advice> advice = advisor.advise(problem);
    if (!advice) {
      throw Fault(Status::unsupported, fmt::format("no candidate that has not failed can run {} on {}", problem.name,
                                                   advisor.device().model));
    }
    const Environment* then = advice->evidence ? advice->evidence->environment.get() : nullptr;
    if (then != nullptr && !has_changed.contains(then)) {
      has_changed[then] = has_changed_since(*then);
    }
    answers.push_back(
        {.problem = &problem, .advice = *advice, .is_outdated = has_changed[then] || advice->is_from_other_sources()});
  }
  return answers;
}

}  // namespace

Exit commands::lookup(const Options& options) {
  std::vector<Problem> problems = read_problems(options);
  const Strategies strategies(options);
  const std::unique_ptr<Holdings> holdings = holdings_if_any(options);
  const std::optional<DeviceInfo> stored = holdings ? holdings->timed_device() : std::nullopt;
  Advisor advisor(holdings ? &holdings->archive() : nullptr, stored ? *stored : chosen_device(options),
                  strategies.select(false));
  problems = covered(std::move(problems), strategies.select(false), advisor.device());
  if (problems.empty()) {
    reject_empty_selection({advisor.device()});
  }
  const std::vector<Answer> answers = answers_for(problems, advisor);
  warn_of_missed_strategies(advisor, options);
  emit(options, [&](std::ostream& out) {
    if (options.format != "json") {
      out << as_text(answers, advisor.device());
      return;
    }
    JsonDocument document(out);
    for (const Answer& answer : answers) {
      document.add(as_json(answer, advisor.device()));
    }
    document.close();
  });
  return Exit::done;
}

}  // namespace tiletune
