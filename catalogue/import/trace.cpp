#include <algorithm>
#include <charconv>
#include <cmath>
#include <deque>

#include "catalogue/errors.hpp"
#include "catalogue/import/aten.hpp"
#include "catalogue/text.hpp"

namespace tiletune::import {
namespace {

constexpr size_t most_calls = 50'000'000;
constexpr size_t most_signatures = 200'000;

/// An operator with its arguments, which a trace repeats many times.
struct Signature {
  std::string name;
  Arguments arguments;
  std::string first_place;
  int64_t calls = 0;
};

struct Call {
  int64_t start_ns;
  int64_t end_ns;
  uint32_t thread;
  uint32_t signature;
  uint32_t order;
};

/// Microseconds since 1970 with three decimals have more digits than a double.
int64_t nanoseconds(const std::string& microseconds) {
  const long double value = std::strtold(microseconds.c_str(), nullptr) * 1000;
  return std::abs(value) < 0x1p61L ? std::llround(value) : 0;
}

class Calls {
 public:
  explicit Calls(const std::string& file) : file_(file) {}

  void add(const OperatorEvent& event) {
    key_ = event.name;
    for (const std::string& list : event.arguments.lists) {
      key_.append("\n").append(list);
    }
    const auto [known, is_new] = signature_of_.try_emplace(key_, signatures_.size());
    if (is_new) {
      signatures_.push_back({.name = event.name,
                             .arguments = event.arguments,
                             .first_place = fmt::format("{}:{}, event {}", file_, event.line, event.index)});
    }
    const int64_t start = nanoseconds(event.start_us);
    calls_.push_back({.start_ns = start,
                      .end_ns = start + nanoseconds(event.duration_us),
                      .thread = threads_.try_emplace(event.thread, threads_.size()).first->second,
                      .signature = known->second,
                      .order = static_cast<uint32_t>(calls_.size())});
    if (calls_.size() > most_calls || std::max(signatures_.size(), threads_.size()) > most_signatures) {
      throw InputError("{}:{}: beyond the limit of {} calls, or {} different ones; record fewer steps", file_,
                       event.line, most_calls, most_signatures);
    }
  }

  /// Counts the calls that do not lie within another: an operator's overloads call each other, and a mean calls a sum.
  /// Events need not come in the order of their times.
  const std::vector<Signature>& outermost() {
    std::ranges::sort(
        calls_, {}, [](const Call& call) { return std::tuple(call.thread, call.start_ns, -call.end_ns, call.order); });
    const Call* outer = nullptr;
    for (const Call& call : calls_) {
      if (outer == nullptr || call.thread != outer->thread || call.start_ns >= outer->end_ns) {
        outer = &call;
        ++signatures_[call.signature].calls;
      }
    }
    return signatures_;
  }

 private:
  const std::string& file_;
  std::string key_;
  std::unordered_map<std::string, uint32_t> signature_of_;
  std::unordered_map<std::string, uint32_t> threads_;
  std::vector<Signature> signatures_;
  std::deque<Call> calls_;
};

}  // namespace

bool is_trace(std::string_view head) {
  return std::ranges::any_of(std::array{"\"traceEvents\"", "\"schemaVersion\"", "\"ph\""}, [&](std::string_view key) {
    const size_t at = head.find(key);
    return at != std::string_view::npos && trimmed(head.substr(at + key.size(), 16)).starts_with(':');
  });
}

void read_trace(const Blocks& blocks, const std::string& file, Intake& intake) {
  Calls calls(file);
  bool has_operators = false;
  bool has_shapes = false;
  read_operator_events(blocks, file, [&](const OperatorEvent& event) {
    has_operators = true;
    has_shapes = has_shapes || !event.arguments.lists[Arguments::dims].empty();
    if (aten::is_of_interest(event.name, event.arguments)) {
      calls.add(event);
    }
  });
  if (!has_shapes) {
    throw InputError(
        "{}: the trace has no {}; record it again with torch.profiler.profile(record_shapes=True), with the CPU among "
        "its activities",
        file, has_operators ? "shapes" : "operators");
  }
  for (const auto& [name, arguments, place, count] : calls.outermost()) {
    if (count > 0) {
      aten::offer_call(name, arguments, place, count, intake);
    }
  }
}

}  // namespace tiletune::import
