#include "app/options.hpp"

#include <CLI/CLI.hpp>
#include <charconv>

#include "app/commands/commands.hpp"
#include "catalogue/errors.hpp"
#include "tuner/devices/cpu.hpp"

namespace tiletune {
namespace {

constexpr int most_threads = 4096;
constexpr int most_random_problems = 100'000;

constexpr const char* examples = R"(
A SOURCE is a file, a built-in suite (see `tiletune list`), - for standard input, or one quoted problem line.

Examples:
  tiletune run quick
  tiletune run 'matmul dtype=bf16 m=4096 n=4096 k=4096 trans_b=true'
  tiletune check --kernel tiled.json --junit gate.xml
  tiletune report --format json)";

/// Adds groups of options to one command.
class Command {
 public:
  Command(CLI::App& app, Options& options, const char* name, Exit (*action)(const Options&), const char* summary)
      : app_(*app.add_subcommand(name, summary)), options_(options) {
    app_.callback([&options, action] { options.command = action; });
    value("--db", options.db, "FILE", "The store (tiletune.db)");
    value("--threads", options.threads, "N", "For compiling, references and the cpu device (all cores)")
        ->check(CLI::Range(1, most_threads).description(""));
  }

  template <class T>
  CLI::Option* value(const char* name, T& target, const char* type, const char* help) {
    return app_.add_option(name, target, help)->type_name(type);
  }

  /// May be given several times, with one value each.
  CLI::Option* repeated(const char* name, std::vector<std::string>& target, const char* type, const char* help) {
    return value(name, target, type, help)->allow_extra_args(false);
  }

  Command& flag(const char* name, bool& target, const char* help) {
    app_.add_flag(name, target, help);
    return *this;
  }

  Command& sources(bool required) {
    value("SOURCE", options_.sources, "", "Files, suites, - or quoted problem lines")->required(required);
    return filter();
  }

  Command& filter() {
    repeated("--filter", options_.filters, "GLOB", "Only problems with such a name");
    return *this;
  }

  Command& device() {
    value("--device", options_.device, "NAME", "cuda[:N], cpu or emulator[:sm_80|sm_90]");
    return *this;
  }

  Command& selection() {
    repeated("--strategy", options_.strategies, "GLOB", "Only strategies with such a name");
    value("--tiling", options_.tiling, "TEXT", "Only this tiling, as printed, or those with these values");
    repeated("--kernel", options_.kernels, "MANIFEST", "Add a kernel of your own");
    return device();
  }

  Command& exhaustive() { return flag("--exhaustive", options_.exhaustive, "Every tiling, and not a selection"); }

  Command& execution() {
    value("--seed", options_.seed, "N", "For inputs and random problems (0)")->check([](const std::string& text) {
      uint64_t seed = 0;
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seed);
      return error == std::errc() && *end == '\0' ? "" : "must be a whole number from 0 to 2^64 - 1";
    });
    value("--timeout", options_.timeout, "SECONDS", "For each candidate (30, and more for large problems)")
        ->check(
            [](const std::string& text) { return std::strtod(text.c_str(), nullptr) > 0 ? "" : "must be above 0"; });
    return *this;
  }

  Command& output() {
    value("--format", options_.format, "", "The form of the results (table)")
        ->transform(CLI::IsMember({"table", "json"}, CLI::ignore_case));
    value("-o,--output", options_.output, "FILE", "Write the results here, and not to standard output");
    return *this;
  }

 private:
  CLI::App& app_;
  Options& options_;
};

void add_commands(CLI::App& app, Options& options) {
  Command run(app, options, "run", commands::run, "Validate and time every candidate, and print the winners");
  run.sources(true).selection().exhaustive().execution().output().flag("--fresh", options.fresh,
                                                                       "Measure again what the store knows");
  run.value("--cache", options.cache, "", "Whether timed operands sit in the last-level cache (cold)")
      ->transform(CLI::IsMember({"cold", "warm"}, CLI::ignore_case));

  Command check(app, options, "check", commands::check, "The CI gate: validate every candidate, with or without a GPU");
  check.sources(false).selection().exhaustive().execution().output().flag("--fresh", options.fresh,
                                                                          "No effect: check never reuses");
  check.value("--junit", options.junit, "FILE", "Also write the verdicts as JUnit XML");
  check.value("--random", options.random, "N", "Check N awkward problems, and shrink those that fail")
      ->check(CLI::Range(1, most_random_problems).description(""));

  Command(app, options, "list", commands::list, "Print problems as they were understood, or the suites and strategies")
      .sources(false)
      .selection()
      .exhaustive()
      .output()
      .flag("--candidates", options.candidates, "Add what would run, and why the rest cannot");

  Command(app, options, "devices", commands::devices, "Show the devices, compilers and vendor libraries").output();

  Command report(app, options, "report", commands::report, "Print what the store holds");
  report.filter().device().output().repeated("--strategy", options.strategies, "GLOB",
                                             "Only strategies with such a name");

  Command(app, options, "replay", commands::replay,
          "Launch one candidate once, in this process, for a profiler or debugger")
      .sources(true)
      .selection()
      .execution();

  Command eval(app, options, "eval", commands::eval, "Run the reference or a strategy on your own .npy files");
  eval.sources(true).selection().execution();
  eval.repeated("--in", options.inputs, "OPERAND=FILE", "An input, as f32");
  eval.repeated("--out", options.outputs, "OPERAND=FILE", "Where to write an output")->required();
}

}  // namespace

std::variant<Options, Exit> parse_command_line(int count, char** arguments) {
  Options options{.threads = available_threads()};
  CLI::App app("Finds the fastest kernel for each problem, and proves that it is right.", "tiletune");
  app.set_version_flag("--version", "tiletune " TILETUNE_VERSION);
  add_commands(app, options);
  app.footer(examples);
  app.require_subcommand(1);

  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands([](const CLI::App*) { return true; })) {
    names.push_back(command->get_name());
  }
  if (count > 1 && arguments[1][0] != '-' && std::ranges::count(names, arguments[1]) == 0) {
    throw InputError("{}", unknown_name("command", arguments[1], names));
  }
  try {
    app.parse(count, arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Exit::done : Exit::bad_input;
  }
  return options;
}

}  // namespace tiletune
