#include "tuner/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "kernels/measure/judge.cuh"

namespace tiletune {
namespace {

/// The coordinates along one axis at which something is wrong.
class AxisSummary {
 public:
  explicit AxisSummary(int64_t extent) : hit_(extent) {}

  void add(int64_t coordinate) { hit_[coordinate] = true; }

  /// Empty if every coordinate is affected.
  [[nodiscard]] std::string describe(const std::string& noun) const {
    const auto count = std::ranges::count(hit_, true);
    const int64_t first = std::ranges::find(hit_, true) - hit_.begin();
    const int64_t end = hit_.rend() - std::ranges::find(hit_.rbegin(), hit_.rend(), true);
    if (count == std::ssize(hit_)) {
      return "";
    }
    if (count != end - first) {
      return fmt::format("{} of the {} {}, from {} to {}", count, hit_.size(), noun, first, end - 1);
    }
    if (first == 0 || end == std::ssize(hit_)) {
      return fmt::format("the {} {} {}", first == 0 ? "first" : "last", count == 1 ? "of the" : fmt::to_string(count),
                         noun);
    }
    return count == 1 ? fmt::format("number {} of the {}", first, noun)
                      : fmt::format("{} {} to {}", noun, first, end - 1);
  }

 private:
  std::vector<bool> hit_;
};

template <class Stored>
std::string values_text(Stored stored, float expected, float slack) {
  if constexpr (same_type<Stored, u32>) {
    return fmt::format("expected {}, got {}", bits_of(expected),
                       measure::is_poison(stored) ? "poison" : fmt::to_string(stored));
  } else {
    return fmt::format("expected {}{}, got {}", slack > 0 ? expected : widen(narrow<Stored>(expected)),
                       slack > 0 ? fmt::format(" ± {:.2g}", slack) : "",
                       measure::is_poison(stored) ? "poison" : fmt::to_string(widen(stored)));
  }
}

template <class Stored>
double distance_between(Stored stored, float expected) {
  if constexpr (same_type<Stored, u32>) {
    return std::abs(static_cast<double>(stored) - bits_of(expected));
  } else {
    const double distance = std::abs(static_cast<double>(widen(stored)) - expected);
    return std::isnan(distance) ? INFINITY : distance;
  }
}

template <class Stored>
std::string explain_elements(const OutputCheck& check, const Stored* stored) {
  const Operand& operand = check.operand;
  std::vector<AxisSummary> axes(operand.shape.begin(), operand.shape.end());
  int64_t wrong = 0;
  int64_t poisoned = 0;
  int64_t first = -1;
  int64_t worst = -1;
  double worst_distance = -1;
  const auto place = [&](int64_t index) { return (check.image.first / sizeof(Stored)) + operand.position(index); };
  for (int64_t index = 0, count = operand.elements(); index < count; ++index) {
    const int64_t at = place(index);
    if (measure::is_right(stored[at], check.expected[at], check.magnitudes[at], check.allowance)) {
      continue;
    }
    first = wrong++ == 0 ? index : first;
    poisoned += measure::is_poison(stored[at]) ? 1 : 0;
    if (const double distance = distance_between(stored[at], check.expected[at]); distance > worst_distance) {
      worst_distance = distance;
      worst = index;
    }
    for (int64_t rest = index, axis = std::ssize(axes) - 1; axis >= 0; rest /= operand.shape[axis--]) {
      axes[axis].add(rest % operand.shape[axis]);
    }
  }
  if (wrong == 0) {
    return "";
  }

  std::vector<std::string> limits;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (std::string limit = axes[axis].describe(operand.axes[axis]); !limit.empty()) {
      limits.push_back(std::move(limit));
    }
  }
  const auto element = [&](int64_t index) {
    const int64_t at = place(index);
    return fmt::format("{}[{}]: {}", operand.name, fmt::join(operand.coordinates(index), ", "),
                       values_text(stored[at], check.expected[at], check.allowance * 0x1p-24F * check.magnitudes[at]));
  };
  return fmt::format(
      "{} of {} elements of {} are wrong{}{}; first {}; worst {}", wrong, operand.elements(), operand.name,
      limits.empty() ? "" : fmt::format(", only in {}", fmt::join(limits, " and ")),
      poisoned == 0 ? "" : fmt::format(" ({} hold poison: never written, or computed from it)", poisoned),
      element(first), element(worst));
}

template <class Stored>
std::string explain_gaps(const OutputCheck& check, const Stored* stored) {
  int64_t written = 0;
  int64_t first = 0;
  for (int64_t at = check.image.size / static_cast<int64_t>(sizeof(Stored)); at-- > 0;) {
    if (check.magnitudes[at] == measure::gap && !measure::is_poison(stored[at])) {
      ++written;
      first = at;
    }
  }
  return written == 0 ? ""
                      : fmt::format("wrote {} elements outside {}, the first {}", written, check.operand.name,
                                    describe_byte(check.operand.name, check.image, first * sizeof(Stored)));
}

}  // namespace

bool all_right(const OutputCheck& check) {
  return with_storage(check.operand.dtype, [&]<class Stored>(Stored) {
    const auto* stored = reinterpret_cast<const Stored*>(check.stored);
    const int64_t count = check.image.size / static_cast<int64_t>(sizeof(Stored));
    bool right = true;
#pragma omp parallel for reduction(&& : right) if (count > reference::parallel_from)
    for (int64_t at = 0; at < count; ++at) {
      right = right && measure::is_right(stored[at], check.expected[at], check.magnitudes[at], check.allowance);
    }
    return right;
  });
}

std::string explain(const OutputCheck& check) {
  return with_storage(check.operand.dtype, [&]<class Stored>(Stored) {
    const auto* stored = reinterpret_cast<const Stored*>(check.stored);
    const std::string elements = explain_elements(check, stored);
    const std::string gaps = explain_gaps(check, stored);
    return elements + (elements.empty() || gaps.empty() ? "" : "; ") + gaps;
  });
}

std::string describe_byte(std::string_view name, const Image& image, int64_t byte) {
  if (byte < image.first) {
    return fmt::format("{} bytes before the start of {}", image.first - byte, name);
  }
  if (byte >= image.end) {
    return fmt::format("{} bytes past the end of {}", byte - image.end, name);
  }
  return fmt::format("at byte {} of {}", byte - image.first, name);
}

}  // namespace tiletune
