#include "app/output.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "app/formats/json.hpp"
#include "app/formats/text.hpp"
#include "catalogue/errors.hpp"
#include "tuner/system/files.hpp"

namespace tiletune {
namespace {

namespace fs = std::filesystem;

void check_destination(const fs::path& path, const Options& options) {
  std::error_code ignored;
  if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored) && !fs::is_directory(path, ignored)) {
    return;
  }
  const fs::path target = fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  std::vector<std::string> precious = options.sources;
  precious.insert(precious.end(), options.kernels.begin(), options.kernels.end());
  precious.push_back(options.store_path());
  for (const std::string& file : precious) {
    if (fs::weakly_canonical(fs::absolute(file, ignored), ignored) == target &&
        (fs::exists(target, ignored) || file == precious.back())) {
      throw InputError("{}: the output would replace a file that this command reads; name another", path.string());
    }
  }
  if (fs::is_directory(target, ignored) || access(target.parent_path().c_str(), W_OK) != 0) {
    throw InputError("{}: cannot write there: {}", path.string(),
                     std::generic_category().message(fs::is_directory(target, ignored) ? EISDIR : errno));
  }
}

}  // namespace

void check_destinations(const Options& options) {
  for (const std::optional<std::string>& path : {options.output, options.junit}) {
    if (path) {
      check_destination(*path, options);
    }
  }
  for (const std::string& output : options.outputs) {
    check_destination(output.substr(output.find('=') + 1), options);
  }
}

void emit(const Options& options, std::string_view text) {
  if (options.output) {
    write_file(*options.output, text);
  } else if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw MachineError("cannot write to standard output: {}", std::generic_category().message(errno));
  }
}

void emit(const Options& options, const std::vector<Standing>& standings) {
  emit(options, options.format == "json" ? results_as_json(standings) : results_as_text(standings));
}

std::string printable(std::string_view text) {
  const bool ascii = std::ranges::all_of(text, [](unsigned char letter) { return letter < 0x80; });
  std::string result = ascii ? std::string(text) : valid_utf8(text);
  std::ranges::replace_if(
      result, [](unsigned char letter) { return std::iscntrl(letter) != 0 && letter != '\n'; }, ' ');
  return result;
}

}  // namespace tiletune
