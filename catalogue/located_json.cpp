#include "catalogue/located_json.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "catalogue/errors.hpp"
#include "catalogue/limits.hpp"
#include "catalogue/text.hpp"

namespace tiletune {
namespace {

using Kind = JsonNode::Kind;

struct Position {
  int line = 1;
  int line_of_last_token = 1;
};

/// Hands the parser its letters, counting lines on the way.
struct CountingIterator {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  const char& operator*() const { return *letter; }
  bool operator==(const CountingIterator& other) const { return letter == other.letter; }
  CountingIterator& operator++() {
    position->line_of_last_token = position->line;
    position->line += *letter++ == '\n' ? 1 : 0;
    return *this;
  }

  const char* letter;
  Position* position;
};

class TreeBuilder final : public nlohmann::json::json_sax_t {
 public:
  TreeBuilder(const std::string& file, const Position& position) : file_(file), position_(position) {}

  JsonNode take_root() { return std::move(root_); }

  bool null() override { return add(Kind::null, ""); }
  bool boolean(bool value) override { return add(Kind::scalar, fmt::to_string(value)); }
  bool number_integer(number_integer_t value) override { return add(Kind::scalar, fmt::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return add(Kind::scalar, fmt::to_string(value)); }
  bool number_float(number_float_t value, const string_t& text) override {
    const bool whole = std::abs(value) < 0x1p53 && value == std::floor(value);
    return add(Kind::scalar, whole ? fmt::to_string(static_cast<int64_t>(value)) : text);
  }
  bool string(string_t& value) override { return add(Kind::scalar, std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*count*/) override { return open(Kind::object); }
  bool start_array(size_t /*count*/) override { return open(Kind::array); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    if (!open_.back().keys.insert(name).second) {
      throw InputError("{}:{}: {} is given twice", file_, position_.line, excerpt(name));
    }
    key_ = std::move(name);
    return true;
  }

  bool parse_error(size_t /*offset*/, const std::string& /*token*/, const nlohmann::json::exception& error) override {
    const std::string_view message = error.what();
    const size_t cause = message.find(": ");
    throw InputError("{}:{}: not valid JSON: {}", file_, position_.line_of_last_token,
                     message.substr(cause == std::string_view::npos ? 0 : cause + 2, 200));
  }

 private:
  struct Container {
    JsonNode* node;
    std::set<std::string> keys;
  };

  JsonNode& place(Kind kind, std::string text) {
    JsonNode& node = open_.empty() ? root_ : open_.back().node->children.emplace_back();
    node = {.kind = kind,
            .key = std::exchange(key_, {}),
            .text = std::move(text),
            .file = &file_,
            .line = position_.line_of_last_token};
    return node;
  }

  bool add(Kind kind, std::string text) {
    place(kind, std::move(text));
    return true;
  }

  bool open(Kind kind) {
    if (open_.size() == deepest_nesting) {
      throw InputError("{}:{}: nested deeper than the limit of {} levels", file_, position_.line, deepest_nesting);
    }
    open_.push_back({.node = &place(kind, "")});
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  const std::string& file_;
  const Position& position_;
  JsonNode root_;
  std::vector<Container> open_;
  std::string key_;
};

void expect(const JsonNode& node, Kind kind, std::string_view description) {
  if (node.kind != kind) {
    throw InputError("{}: {} must be {}", node.place(), node.key.empty() ? "this" : excerpt(node.key), description);
  }
}

}  // namespace

std::string JsonNode::place() const { return *file + ':' + std::to_string(line); }

const JsonNode* JsonNode::find(std::string_view name) const {
  const auto found = std::ranges::find(members(), name, [](const JsonNode& node) { return lower_case(node.key); });
  return found == children.end() ? nullptr : &*found;
}

const JsonNode& JsonNode::at(std::string_view name) const {
  const JsonNode* member = find(name);
  if (member == nullptr) {
    throw InputError("{}: '{}' is missing", place(), name);
  }
  return *member;
}

const std::string& JsonNode::scalar() const {
  expect(*this, Kind::scalar, "a single value");
  return text;
}

const std::vector<JsonNode>& JsonNode::items() const {
  expect(*this, Kind::array, "a list in [ ]");
  return children;
}

const std::vector<JsonNode>& JsonNode::members() const {
  expect(*this, Kind::object, "an object in { }");
  return children;
}

void JsonNode::allow_only(const std::vector<std::string>& keys) const {
  for (const JsonNode& member : members()) {
    if (std::ranges::count(keys, lower_case(member.key)) == 0) {
      throw InputError("{}: {}", member.place(), unknown_name("key", member.key, keys));
    }
  }
}

std::string JsonNode::field_text() const {
  if (kind != Kind::array) {
    return kind == Kind::null ? "" : scalar();
  }
  if (children.empty()) {
    throw InputError("{}: the list {} is empty", place(), excerpt(key));
  }
  std::vector<std::string> pieces;
  for (const JsonNode& item : children) {
    std::vector<std::string> pair;
    std::ranges::transform(item.children, std::back_inserter(pair), &JsonNode::scalar);
    pieces.push_back(item.kind == Kind::array ? fmt::to_string(fmt::join(pair, ":")) : item.scalar());
  }
  return fmt::to_string(fmt::join(pieces, "x"));
}

JsonNode parse_json(std::string_view text, const std::string& file) {
  Position position;
  TreeBuilder builder(file, position);
  nlohmann::json::sax_parse(CountingIterator{.letter = text.begin(), .position = &position},
                            CountingIterator{.letter = text.end(), .position = &position}, &builder,
                            nlohmann::json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
  return builder.take_root();
}

}  // namespace tiletune
