#include <spdlog/spdlog.h>
#include <unistd.h>

#include <fstream>

#include "app/commands/commands.hpp"
#include "app/export/writers.hpp"
#include "app/formats/totals.hpp"
#include "app/output.hpp"
#include "app/setup.hpp"
#include "catalogue/errors.hpp"
#include "tuner/system/files.hpp"

namespace tiletune {
namespace {

namespace fs = std::filesystem;

/// The names in a folder are ours to choose, so the user has not agreed to lose a file that has one of them.
void refuse_to_replace_foreign(const fs::path& path) {
  std::string first_line;
  const bool is_foreign = std::getline(std::ifstream(path), first_line) &&
                          first_line.find(exports::signature) == std::string::npos &&
                          first_line != R"({"schema_version": "1.0.0",)";
  if (is_foreign) {
    throw InputError("{}: tiletune did not write this, and will not replace it; name another folder with -o",
                     path.string());
  }
}

/// Files take their places only once all of them are complete.
void write_folder(const fs::path& folder, void (*write)(const exports::AddFile&, Winners&), Winners& winners) {
  const Scratch staging(temporary_beside(folder / "export"));
  std::vector<std::string> names;
  write(
      [&](const std::string& name, std::string_view content) {
        refuse_to_replace_foreign(folder / name);
        write_file(staging / names.emplace_back(name), content);
      },
      winners);
  for (const std::string& name : names) {
    fs::rename(staging / name, folder / name);
  }
  spdlog::info("wrote {} to {}", counted(static_cast<double>(names.size()), "file"), folder.string());
}

}  // namespace

Exit commands::export_winners(const Options& options) {
  const std::string& format = options.format;
  if (!options.output && (options.writes_folder() || (format == "sqlite" && isatty(STDOUT_FILENO) != 0))) {
    throw InputError("--format {} needs -o {}", format, options.writes_folder() ? "FOLDER" : "FILE");
  }
  if (format == "kernels" && !options.kernels.empty()) {
    throw InputError(
        "--format kernels exports built-in kernels, as you have the source of your own; leave out --kernel");
  }
  const Strategies strategies(options);
  Winners winners(options, strategies.select(false));
  if (options.writes_folder()) {
    write_folder(options.output.value_or(""), format == "t4" ? exports::write_t4 : exports::write_kernels, winners);
  } else {
    static const std::map<std::string, void (*)(std::ostream&, Winners&)> writers{{"json", exports::write_json},
                                                                                  {"csv", exports::write_csv},
                                                                                  {"sqlite", exports::write_sqlite},
                                                                                  {"header", exports::write_header}};
    emit(options, [&](std::ostream& out) { writers.at(format)(out, winners); });
  }
  return Exit::done;
}

}  // namespace tiletune
