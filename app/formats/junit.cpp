#include "app/formats/junit.hpp"

#include <fmt/core.h>

#include <pugixml.hpp>
#include <sstream>

#include "app/output.hpp"

namespace tiletune {
namespace {

pugi::xml_node with_counters(pugi::xml_node node, const std::string& name) {
  node.append_attribute("name") = printable(name).c_str();
  for (const char* counter : {"tests", "failures", "errors", "skipped"}) {
    node.append_attribute(counter) = 0;
  }
  return node;
}

pugi::xml_node suite_named(pugi::xml_node root, const std::string& name) {
  const pugi::xml_node suite = root.find_child_by_attribute("name", printable(name).c_str());
  return suite.empty() ? with_counters(root.append_child("testsuite"), name) : suite;
}

void count(pugi::xml_node suite, const char* counter) {
  for (const pugi::xml_node node : {suite, suite.parent()}) {
    node.attribute(counter) = node.attribute(counter).as_int() + 1;
  }
}

void add_case(pugi::xml_node suite, const std::string& name, const Result& result) {
  pugi::xml_node test = suite.append_child("testcase");
  test.append_attribute("classname") = result.strategy.c_str();
  test.append_attribute("name") = printable(name).c_str();
  count(suite, "tests");
  if (result.status == Status::passed) {
    return;
  }
  count(suite, result.fails() ? "failures" : "skipped");
  pugi::xml_node outcome = test.append_child(result.fails() ? "failure" : "skipped");
  outcome.append_attribute("message") = printable(result.reason.substr(0, result.reason.find('\n'))).c_str();
  if (result.fails()) {
    outcome.append_attribute("type") = std::string(name_of(result.status)).c_str();
    outcome.text() = printable(result.reason + "\n" + result.reproduce).c_str();
  }
}

}  // namespace

std::string results_as_junit(const std::vector<Standing>& standings, const std::vector<std::string>& complaints) {
  pugi::xml_document document;
  const pugi::xml_node root = with_counters(document.append_child("testsuites"), "tiletune check");
  for (const Standing& standing : standings) {
    const pugi::xml_node suite = suite_named(root, standing.device);
    for (const Result& result : standing.results) {
      add_case(suite, fmt::format("{} [{}]", standing.problem.name, result.tiling), result);
    }
  }
  for (const std::string& complaint : complaints) {
    add_case(suite_named(root, "gate"), complaint, {.strategy = "gate", .status = Status::wrong, .reason = complaint});
  }
  std::ostringstream text;
  document.save(text, " ");
  return text.str();
}

}  // namespace tiletune
