#include "app/export/cells.hpp"

#include <algorithm>
#include <bit>

#include "catalogue/operation.hpp"
#include "kernels/arch/target.cuh"

namespace tiletune::exports {
namespace {

constexpr int random_probes = 6;

tuned::List list_of(const Extents& items) {
  tuned::List list;
  std::ranges::for_each(items, [&](int64_t item) { list.push_back(item); });
  return list;
}

void add_field(tuned::Key& key, const FieldRule& rule, const Fields& fields) {
  const Value* given = fields.find(rule.name);
  const Value value = given != nullptr ? *given : Value(int64_t{0});
  if (const auto* word = std::get_if<std::string>(&value)) {
    key.add(rule.name.ends_with("dtype") ? static_cast<int64_t>(dtype_named(*word))
                                         : std::ranges::find(rule.choices, *word) - rule.choices.begin());
  } else if (const auto* items = std::get_if<Extents>(&value)) {
    rule.anchor_cap > 0 ? key.add_extents(list_of(*items))
                        : key.add_list(list_of(*items), static_cast<int>(items->size()));
  } else if (const auto* pairs = std::get_if<Pairs>(&value)) {
    for (const auto side : {&Pairs::value_type::first, &Pairs::value_type::second}) {
      key.add(pairs->size());
      std::ranges::for_each(*pairs, [&](const auto& pair) { key.add(pair.*side); });
    }
  } else if (const auto* number = std::get_if<int64_t>(&value)) {
    rule.anchor_cap > 0 ? key.add_extent(*number, rule.unit_in(fields)) : key.add(*number);
  } else {
    key.add(std::get<bool>(value));
  }
}

Extents extents_of(const Problem& problem) {
  const tuned::Key key = header_key(problem);
  return {std::begin(key.extents), std::begin(key.extents) + key.extent_count};
}

/// The opposite of `extents_of`.
std::optional<Problem> with_extents(const Problem& problem, const Extents& extents) {
  const std::vector<FieldRule>& rules = field_rules(operation_named(problem.op));
  Fields fields = problem.fields;
  auto next = extents.begin();
  for (const FieldRule& rule : rules) {
    const Value* value = fields.find(rule.name);
    if (rule.anchor_cap > 0) {
      const auto* items = value != nullptr ? std::get_if<Extents>(value) : nullptr;
      const auto end = next + (items != nullptr ? std::ssize(*items) : 1);
      if (value != nullptr) {
        fields.set(rule.name, items != nullptr ? Value(Extents(next, end)) : Value(*next));
      }
      next = end;
    }
  }
  for (const FieldRule& rule : rules) {
    if (!rule.counted_per.empty()) {
      fields.set(rule.name, fields.number(rule.name) * rule.unit_in(fields));
    }
  }
  return problem_if_valid(problem.op, fields);
}

/// Asks candidates about the problems of one cell.
class Survey {
 public:
  Survey(const Problem& member, const DeviceInfo& device) : member_(member), device_(device) {
    for (const int64_t extent : extents_of(member)) {
      most_.push_back(extent == 0 ? 0 : static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(extent))));
      least_.push_back(std::min((most_.back() / 2) + 1, most_.back()));
    }
    probes_ = {most_, least_};
    Dice dice(1);
    for (size_t probe = 0; probe < most_.size() + random_probes; ++probe) {
      Extents extents = most_;
      for (size_t index = 0; index < extents.size(); ++index) {
        const int64_t on_a_corner = index == probe ? least_[index] : most_[index];
        extents[index] = probe < most_.size() ? on_a_corner : dice.between(least_[index], most_[index]);
      }
      probes_.insert(extents);
    }
  }

  struct Finding {
    std::vector<tuned::Bound> bounds;
    bool is_last = true;  ///< Either it takes the whole cell, or what it leaves may not be the next one's.
  };

  /// Nothing, if no bounds describe where the candidate runs.
  std::optional<Finding> study(const Advice& advice) {
    advice_ = &advice;
    if (std::ranges::all_of(probes_, [&](const Extents& probe) { return runs(probe).value_or(true); })) {
      return Finding();
    }
    const Problem& proven = advice.evidence->problem;
    const Extents base = header_key(proven).cell == header_key(member_).cell ? extents_of(proven) : most_;
    if (!runs(base).value_or(false)) {
      return std::nullopt;
    }
    Finding finding{.is_last = false};
    for (size_t index = 0; index < base.size(); ++index) {
      const tuned::Bound bound = bound_for(base, index);
      const bool is_whole = bound.least == least_[index] && bound.most == most_[index];
      if (!is_whole || bound.multiple > 1) {
        finding.bounds.push_back(bound);
      }
      finding.is_last = finding.is_last || !is_whole;
    }
    for (const Extents& probe : probes_) {
      const Extents within = moved_within(probe, finding.bounds);
      if (!runs(within).value_or(true)) {
        return std::nullopt;
      }
      finding.is_last = finding.is_last || (within != probe && runs(probe).value_or(false));
    }
    return finding;
  }

 private:
  /// Nothing, if these extents make no valid problem.
  std::optional<bool> runs(const Extents& extents) {
    const auto [known, is_new] = problems_.try_emplace(extents);
    std::optional<Problem>& problem = known->second;
    if (is_new) {
      problem = with_extents(member_, extents);
    }
    return problem ? std::optional(advice_->plan_for(*problem, device_).has_value()) : std::nullopt;
  }

  /// Moves one extent away from a problem on which the candidate runs.
  tuned::Bound bound_for(const Extents& base, size_t index) {
    const int64_t start = base[index];
    const auto runs_with = [&](int64_t extent) {
      Extents extents = base;
      extents[index] = extent;
      return extent >= least_[index] && extent <= most_[index] && runs(extents).value_or(false);
    };
    int64_t multiple = 1;
    while (start > 1 && start % (2 * multiple) == 0 && !runs_with(start - multiple) && !runs_with(start + multiple)) {
      multiple *= 2;
    }
    const auto reach = [&](int64_t edge, int64_t step) {
      int64_t good = 0;
      int64_t bad = (edge - start) / step;
      if (bad == 0 || runs_with(start + (bad * step))) {
        return edge;
      }
      while (bad - good > 1) {
        const int64_t middle = (good + bad) / 2;
        (runs_with(start + (middle * step)) ? good : bad) = middle;
      }
      return start + (good * step);
    };
    return {.extent = static_cast<int>(index),
            .least = reach(least_[index], -multiple),
            .most = reach(most_[index], multiple),
            .multiple = multiple};
  }

  static Extents moved_within(Extents extents, const std::vector<tuned::Bound>& bounds) {
    for (const auto& [index, least, most, multiple] : bounds) {
      extents[index] = round_up(std::clamp(extents[index], least, most), multiple);
    }
    return extents;
  }

  const Problem& member_;
  const DeviceInfo& device_;
  const Advice* advice_ = nullptr;
  Extents least_;
  Extents most_;
  std::set<Extents> probes_;
  std::map<Extents, std::optional<Problem>> problems_;
};

}  // namespace

tuned::Key header_key(const Problem& problem) {
  const Operation& operation = operation_named(problem.op);
  tuned::Key key(problem.op);
  for (const FieldRule& rule : field_rules(operation)) {
    if (rule.name != "count") {
      add_field(key, rule, problem.fields);
    }
  }
  for (const std::string& operand : operation.operands) {
    const Value* strides = problem.fields.find("strides." + operand);
    const Value* offset = problem.fields.find("offset." + operand);
    key.add_placement({.strides = list_of(strides != nullptr ? std::get<Extents>(*strides) : Extents()),
                       .offset = offset != nullptr ? std::get<int64_t>(*offset) : 0});
  }
  return key;
}

std::vector<CellRule> rules_for_cell(const Standing& member, Advisor& advisor) {
  std::vector<CellRule> rules;
  Survey survey(member.problem, advisor.device());
  const auto add_rule = [&](const Advice& advice) {
    const std::optional<Survey::Finding> finding = survey.study(advice);
    if (finding) {
      rules.push_back({.strategy = advice.result.strategy, .tiling = advice.result.tiling, .bounds = finding->bounds});
    }
    return finding && !finding->is_last;
  };
  advisor.each_in_bucket(member.problem, add_rule, &member);
  return rules;
}

}  // namespace tiletune::exports
