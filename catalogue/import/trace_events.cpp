#include <utility>

#include "catalogue/import/trace_events.hpp"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <algorithm>

#include "catalogue/errors.hpp"
#include "catalogue/text.hpp"

namespace tiletune::import {
namespace {

constexpr int deepest_trace = 64;
constexpr size_t longest_value = size_t{16} << 20;
constexpr size_t largest_trace = size_t{64} << 30;
// No operator that we read has nearly as much to say. Those that take lists of tensors can.
constexpr size_t longest_list = 4096;

/// The blocks as RapidJSON reads them.
// NOLINTBEGIN(readability-identifier-naming): RapidJSON's names.
class Stream {
 public:
  using Ch = char;

  Stream(const Blocks& blocks, const std::string& file) : blocks_(blocks), file_(file) { refill(); }

  [[nodiscard]] char Peek() const { return *next_; }
  char Take() {
    const char letter = *next_;
    if (++next_ == end_) {
      refill();
    }
    return letter;
  }
  [[nodiscard]] size_t Tell() const { return bytes_ - (end_ - next_); }
  // These are for parsing in place, and never called.
  static char* PutBegin() { return nullptr; }
  static void Put(char /*letter*/) {}
  static size_t PutEnd(char* /*begin*/) { return 0; }

  int64_t line() {
    line_ += std::count(counted_, next_, '\n');
    counted_ = next_;
    return line_;
  }
  void end_value() { value_ended_ = true; }

 private:
  void refill() {
    line();
    std::string_view block = blocks_();
    if (block.empty()) {
      static constexpr char end_of_file = 0;
      block = {&end_of_file, 1};
    }
    value_start_ = std::exchange(value_ended_, false) ? bytes_ : value_start_;
    if (bytes_ - value_start_ > longest_value || bytes_ > largest_trace) {
      throw InputError("{}:{}: beyond the limit of {} MiB for one value, or {} GiB for a trace", file_, line_,
                       longest_value >> 20, largest_trace >> 30);
    }
    bytes_ += block.size();
    next_ = counted_ = block.data();
    end_ = next_ + block.size();
  }

  const Blocks& blocks_;
  const std::string& file_;
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  const char* counted_ = nullptr;
  int64_t line_ = 1;
  size_t bytes_ = 0;
  size_t value_start_ = 0;
  bool value_ended_ = false;
};

/// Follows the parser to the events, which are the whole file or its member `traceEvents`.
class Handler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Handler> {
 public:
  Handler(Stream& stream, const std::string& file, const std::function<void(const OperatorEvent&)>& visit)
      : stream_(stream), file_(file), visit_(visit) {}

  bool Default() { return String("", 0, false); }
  bool Bool(bool value) { return value ? String("True", 4, false) : String("False", 5, false); }

  /// Numbers come here too.
  bool String(const char* letters, rapidjson::SizeType size, bool /*copy*/) {
    stream_.end_value();
    const std::string_view text(letters, size);
    if (level() == member_level && member_ != nullptr) {
      member_->assign(text.substr(0, longest_list));
    } else if (level() >= slot_level && list_ != nullptr) {
      append(text);
      append(level() == slot_level ? "\t" : ",");
    }
    return true;
  }

  bool Key(const char* letters, rapidjson::SizeType size, bool /*copy*/) {
    const std::string_view key(letters, size);
    if (level() == member_level) {
      choose_member(key);
    } else if (level() == argument_level) {
      static constexpr std::array<std::string_view, 4> names{"Input Dims", "Input Strides", "Input type",
                                                             "Concrete Inputs"};
      const auto* name = std::ranges::find(names, key);
      list_ = in_arguments_ && name != names.end() ? &event_.arguments.lists.at(name - names.begin()) : nullptr;
    } else if (depth_ == 1) {
      events_are_next_ = key == "traceEvents";
    }
    return true;
  }

  bool StartObject() {
    descend();
    if (level() == member_level) {
      for (std::string* text : {&event_.name, &event_.start_us, &event_.duration_us, &category_, &process_, &thread_}) {
        text->clear();
      }
      std::ranges::for_each(event_.arguments.lists, [](std::string& list) { list.clear(); });
      event_.line = stream_.line();
      ++event_.index;
    }
    return true;
  }

  bool EndObject(rapidjson::SizeType /*members*/) {
    // Older versions of the profiler have the second name.
    if (level() == member_level && (category_ == "cpu_op" || category_ == "Operator")) {
      event_.thread.assign(process_).append(" ").append(thread_);
      visit_(event_);
    }
    --depth_;
    return true;
  }

  bool StartArray() {
    descend();
    if (depth_ == 1 || (depth_ == 2 && events_are_next_)) {
      events_depth_ = depth_;
    }
    return true;
  }

  bool EndArray(rapidjson::SizeType /*items*/) {
    if (level() == slot_level + 1 && list_ != nullptr) {
      append("\t");
    }
    events_depth_ = depth_ == events_depth_ ? 0 : events_depth_;
    --depth_;
    return true;
  }
  // NOLINTEND(readability-identifier-naming)

 private:
  static constexpr int member_level = 1;
  static constexpr int argument_level = 2;
  static constexpr int slot_level = 3;

  /// How far inside the list of events the parser is.
  [[nodiscard]] int level() const { return events_depth_ == 0 ? -1 : depth_ - events_depth_; }

  void descend() {
    stream_.end_value();
    if (++depth_ > deepest_trace) {
      throw InputError("{}:{}: nested deeper than the limit of {} levels", file_, stream_.line(), deepest_trace);
    }
  }

  void choose_member(std::string_view key) {
    const std::array<std::pair<std::string_view, std::string*>, 6> members{{{"name", &event_.name},
                                                                            {"cat", &category_},
                                                                            {"pid", &process_},
                                                                            {"tid", &thread_},
                                                                            {"ts", &event_.start_us},
                                                                            {"dur", &event_.duration_us}}};
    const auto* found = std::ranges::find_if(members, [&](const auto& member) { return member.first == key; });
    member_ = found == members.end() ? nullptr : found->second;
    in_arguments_ = key == "args";
    list_ = nullptr;
  }

  void append(std::string_view text) { list_->append(text.substr(0, longest_list - list_->size())); }

  Stream& stream_;
  const std::string& file_;
  const std::function<void(const OperatorEvent&)>& visit_;
  OperatorEvent event_;
  std::string category_;
  std::string process_;
  std::string thread_;
  std::string* member_ = nullptr;
  std::string* list_ = nullptr;
  int depth_ = 0;
  int events_depth_ = 0;
  bool events_are_next_ = false;
  bool in_arguments_ = false;
};

}  // namespace

void read_operator_events(const Blocks& blocks, const std::string& file,
                          const std::function<void(const OperatorEvent&)>& visit) {
  Stream stream(blocks, file);
  Handler handler(stream, file, visit);
  constexpr unsigned flags =
      rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag | rapidjson::kParseTrailingCommasFlag;
  if (const rapidjson::ParseResult result = rapidjson::Reader().Parse<flags>(stream, handler); result.IsError()) {
    throw InputError("{}:{}: not valid JSON: {}", file, stream.line(),
                     stream.Peek() == '\0' ? "the trace is cut short" : rapidjson::GetParseError_En(result.Code()));
  }
}

}  // namespace tiletune::import
