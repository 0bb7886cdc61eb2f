#include "kernels/sources.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "catalogue/text.hpp"

namespace tiletune {
namespace {

std::string_view without_leading_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

struct Node {
  EmbeddedFile file;
  std::vector<std::string> includes;
};

const std::map<std::string_view, Node>& include_graph() {
  static const auto graph = [] {
    std::map<std::string_view, Node> nodes;
    for (const EmbeddedFile& file : embedded_kernel_files()) {
      nodes[file.path] = {.file = file, .includes = included_names(file.text)};
    }
    return nodes;
  }();
  return graph;
}

}  // namespace

std::vector<std::string> included_names(std::string_view text) {
  constexpr std::string_view directive = "include";
  std::vector<std::string> names;
  for (std::string_view line : split(without_byte_order_mark(text), '\n')) {
    line = without_leading_blanks(line);
    if (!line.starts_with('#') || !without_leading_blanks(line.substr(1)).starts_with(directive)) {
      continue;
    }
    const size_t open = line.find_first_of("\"<");
    const size_t close = line.find_first_of("\">", open + 1);
    if (open != std::string_view::npos && close != std::string_view::npos) {
      names.emplace_back(line.substr(open + 1, close - open - 1));
    }
  }
  return names;
}

std::vector<EmbeddedFile> embedded_dependencies(std::string_view text) {
  std::vector<EmbeddedFile> files;
  std::set<std::string> seen;
  for (std::vector<std::string> pending = included_names(text); !pending.empty();) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    const auto found = include_graph().find(name);
    if (found != include_graph().end() && seen.insert(name).second) {
      files.push_back(found->second.file);
      std::ranges::copy(found->second.includes, std::back_inserter(pending));
    }
  }
  return files;
}

}  // namespace tiletune
