#include "app/options.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>
#include <filesystem>

#include "app/commands/commands.hpp"
#include "catalogue/errors.hpp"
#include "catalogue/text.hpp"
#include "tuner/devices/cpu.hpp"

namespace tiletune {
namespace {

constexpr int most_threads = 4096;
constexpr int most_random_problems = 100'000;

constexpr double longest_budget = 366 * 86'400;

constexpr const char* what_a_source_is =
    "A SOURCE is a file, a built-in suite (see `tiletune list`), - for standard input, or one quoted problem line.";

using Words = std::vector<std::string>;

std::string examples_of(const Words& commands) {
  return fmt::format("Examples:\n  tiletune {}", fmt::join(commands, "\n  tiletune "));
}

/// Reads 90, 90s, 1.5h or 1h30m.
double seconds_in(const std::string& given) {
  static const std::map<std::string_view, double> units{{"ms", 1e-3}, {"s", 1},    {"m", 60},
                                                        {"min", 60},  {"h", 3600}, {"d", 86'400}};
  const std::string text = lower_case(given);
  double seconds = 0;
  for (std::string_view rest = trimmed(text); !rest.empty();) {
    double amount = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), amount, std::chars_format::fixed);
    rest = {end, rest.end()};
    const std::string_view name = rest.substr(0, rest.find_first_of("0123456789"));
    const auto unit = units.find(name.empty() && seconds == 0 ? "s" : trimmed(name));
    if (error != std::errc() || unit == units.end() || amount < 0) {
      throw InputError("--budget takes a time such as 90s, 10m or 1h30m, and not {}", excerpt(given));
    }
    seconds += amount * unit->second;
    rest.remove_prefix(name.size());
  }
  if (std::isnan(seconds) || seconds <= 0 || seconds > longest_budget) {
    throw InputError("--budget must be above 0, and a year at most");
  }
  return seconds;
}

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
    repeated("--set", options_.sets, "FIELD=VALUE", "Give every problem that has this field this value");
    repeated("--column", options_.columns, "FIELD=HEADER", "Read this field from this column of a spreadsheet");
    choice("--from", options_.from, {"trace", "benchdnn", "miopen", "tunableop", "csv"},
           "The files' format (recognised)");
    return filter();
  }

  Command& choice(const char* name, std::string& target, const Words& choices, const std::string& help) {
    value(name, target, "", help.c_str())->transform(CLI::IsMember(choices, CLI::ignore_case));
    return *this;
  }

  /// For a value that has a reader of its own.
  Command& parsed(const char* name, const char* type, const char* help,
                  const std::function<void(const std::string&)>& read) {
    app_.add_option_function<std::string>(name, read, help)->type_name(type);
    return *this;
  }

  Command& shard() {
    return parsed("--shard", "I/N|auto", "Only share I, from 0, of N; auto asks Slurm or MPI",
                  [&options = options_](const std::string& text) { options.shard = Shard::parse(text); });
  }

  Command& cache(const char* help = "Only runs that were timed like this (the latest)") {
    return parsed("--cache", "cold|warm", help, [&options = options_](const std::string& text) {
      if (lower_case(text) != "cold" && lower_case(text) != "warm") {
        throw InputError("--cache takes cold or warm, and not {}", excerpt(text));
      }
      options.timing = lower_case(text) == "warm" ? Timing::warm : Timing::cold;
    });
  }

  Command& examples(const Words& commands) {
    app_.footer(examples_of(commands));
    return *this;
  }

  Command& filter() {
    repeated("--filter", options_.filters, "GLOB", "Only problems with such a name");
    return *this;
  }

  Command& device() {
    repeated("--device", options_.devices, "NAME,...",
             "cuda[:N], cpu, emulator[:sm_80|sm_89|sm_90], or in a store a model")
        ->delimiter(',');
    return *this;
  }

  Command& strategies() {
    repeated("--strategy", options_.strategies, "GLOB", "Only strategies with such a name");
    value("--tiling", options_.tiling, "TEXT", "Only this tiling, as printed, or those with these values");
    return device();
  }

  Command& selection() {
    repeated("--kernel", options_.kernels, "MANIFEST", "Add a kernel of your own");
    return strategies();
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

  /// The first format is the default, unless the name of the output file implies another.
  Command& output(const Words& formats) {
    app_.parse_complete_callback([&app = app_, &options = options_, formats] {
      static const std::map<std::string, std::string> by_extension{
          {".json", "json"},  {".csv", "csv"},  {".md", "markdown"},   {".html", "html"},
          {".hpp", "header"}, {".h", "header"}, {".sqlite", "sqlite"}, {".db", "sqlite"}};
      const auto implied =
          by_extension.find(lower_case(std::filesystem::path(options.output.value_or("")).extension().string()));
      if (app.count("--format") == 0) {
        options.format = implied != by_extension.end() && std::ranges::count(formats, implied->second) > 0
                             ? implied->second
                             : formats.front();
      }
    });
    choice("--format", options_.format, formats,
           fmt::format("The form of the results (as -o implies, or {})", formats.front()));
    value("-o,--output", options_.output, "FILE", "Write the results here, and not to standard output");
    return *this;
  }

 private:
  CLI::App& app_;
  Options& options_;
};

const Words result_formats{"table", "json", "csv", "markdown", "html"};

void add_measuring_commands(CLI::App& app, Options& options) {
  Command(app, options, "run", commands::run, "Validate and time every candidate, and print the winners")
      .sources(true)
      .shard()
      .selection()
      .exhaustive()
      .execution()
      .output(result_formats)
      .flag("--fresh", options.fresh, "Measure again what the store knows")
      .cache("Whether timed operands sit in the last-level cache (cold)")
      .parsed("--budget", "TIME", "Search all tilings for this long, as in 10m",
              [&](const std::string& text) { options.budget_seconds = seconds_in(text); })
      .examples({"run 'matmul dtype=bf16 m=4096 n=4096 k=4096 trans_b=true'",
                 "run resnet50 --set dtype=bf16 --budget 10m", "run headline --device cuda:0,cuda:1"});

  Command check(app, options, "check", commands::check, "The CI gate: validate every candidate, with or without a GPU");
  check.sources(false)
      .shard()
      .selection()
      .exhaustive()
      .execution()
      .output(result_formats)
      .flag("--fresh", options.fresh, "No effect: check never reuses")
      .examples({"check", "check --kernel tiled.json --junit gate.xml", "check --random 100 --seed 7"});
  check.value("--junit", options.junit, "FILE", "Also write the verdicts as JUnit XML");
  check.value("--random", options.random, "N", "Check N awkward problems, and shrink those that fail")
      ->check(CLI::Range(1, most_random_problems).description(""));
}

void add_store_commands(CLI::App& app, Options& options) {
  Command(app, options, "report", commands::report, "Print what the store holds")
      .filter()
      .strategies()
      .cache()
      .output(result_formats)
      .examples({"report --format html -o report.html", "report --filter 'layer1*' --format csv"});

  Command compare(app, options, "compare", commands::compare, "Compare two stores' winners, and fail on a regression");
  compare.filter()
      .strategies()
      .cache()
      .output({"table", "json", "csv", "markdown"})
      .examples({"compare main.db branch.db --format markdown"});
  compare.value("STORES", options.sources, "", "OLD.db NEW.db")->required()->expected(2);
  compare.parsed(
      "--threshold", "PERCENT", "By how much times must differ, beyond their noise (5)", [&](const std::string& text) {
        const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), options.threshold_percent);
        const std::string_view rest = trimmed(end);
        if (error != std::errc() || (!rest.empty() && rest != "%") || !std::isfinite(options.threshold_percent) ||
            options.threshold_percent < 0) {
          throw InputError("--threshold takes a percentage of 0 or more, as in 2.5, and not {}", excerpt(text));
        }
      });

  Command(app, options, "lookup", commands::lookup,
          "Say which candidate to use, even for a shape that was never measured")
      .sources(true)
      .selection()
      .cache()
      .output({"table", "json"})
      .examples({"lookup 'matmul dtype=f16 m=100 n=4096 k=4096'", "lookup layers.csv --device '*H100*' --format json"});

  Command(app, options, "export", commands::export_winners, "Write the winners for other programs")
      .filter()
      .selection()
      .cache()
      .output({"json", "csv", "sqlite", "header", "t4", "kernels"})
      .examples({"export --format header -o tuned.hpp", "export --format kernels -o kernels"});

  Command(app, options, "merge", commands::merge, "Add other stores to --db")
      .examples({"merge tiletune.shard-*.db --db all.db"})
      .value("STORES", options.sources, "", "The stores to read")
      ->required();
}

void add_other_commands(CLI::App& app, Options& options) {
  Command(app, options, "import", commands::import_files, "Turn another tool's files into a catalogue")
      .sources(true)
      .shard()
      .output({"json"})
      .examples({"import trace.json.gz -o model.json",
                 "import sizes.csv --set op=matmul --column m=Rows --column n=Columns --set k=64"});

  Command(app, options, "list", commands::list, "Print problems as they were understood, or the suites and strategies")
      .sources(false)
      .shard()
      .selection()
      .exhaustive()
      .output({"table", "json"})
      .flag("--candidates", options.candidates, "Add what would run, and why the rest cannot")
      .examples({"list", "list 'reduce fn=topk k=8 shape=64x50000 axis=1' --candidates"});

  Command(app, options, "devices", commands::devices, "Show the devices, compilers and vendor libraries")
      .output({"table", "json"})
      .examples({"devices --format json"});

  Command(app, options, "replay", commands::replay,
          "Launch one candidate once, in this process, for a profiler or debugger")
      .sources(true)
      .selection()
      .execution()
      .examples({"replay 'matmul dtype=f16 m=512 n=512 k=512' --strategy matmul.mma"});

  Command eval(app, options, "eval", commands::eval, "Run the reference or a strategy on your own .npy files");
  eval.sources(true).selection().execution().examples(
      {"eval 'matmul m=2 n=3 k=4' --in a=a.npy --in b=b.npy --out c=c.npy"});
  eval.repeated("--in", options.inputs, "OPERAND=FILE", "An input, as f32");
  eval.repeated("--out", options.outputs, "OPERAND=FILE", "Where to write an output")->required();
}

}  // namespace

std::variant<Options, Exit> parse_command_line(int count, char** arguments) {
  Options options{.threads = available_threads()};
  CLI::App app("Finds the fastest kernel for each problem, and proves that it is right.", "tiletune");
  app.set_version_flag("--version", "tiletune " TILETUNE_VERSION);
  add_measuring_commands(app, options);
  add_store_commands(app, options);
  add_other_commands(app, options);
  app.footer(fmt::format(
      "{}\n\n{}", what_a_source_is,
      examples_of({"run quick", "run trace.json.gz --budget 10m", "check --kernel tiled.json --junit gate.xml",
                   "report --format html -o report.html", "run --help"})));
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
  for (std::optional<std::string>* path : {&options.output, &options.junit}) {
    *path = *path ? std::optional(options.shard.own_file(**path)) : std::nullopt;
  }
  return options;
}

}  // namespace tiletune
