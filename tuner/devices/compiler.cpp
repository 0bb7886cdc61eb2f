#include "tuner/devices/compiler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <sstream>

#include "catalogue/errors.hpp"
#include "catalogue/text.hpp"
#include "tuner/devices/gpu_code.hpp"
#include "tuner/hash.hpp"
#include "tuner/system/process.hpp"

namespace tiletune {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr size_t most_diagnostic_lines = 12;

void append(Words& words, std::string_view text) {
  for (const std::string_view word : split(text, ' ')) {
    words.emplace_back(word);
  }
}

/// The log from its first error on, without the paths of the cache.
std::string diagnostics(std::string_view log, const CompileRequest& request) {
  std::vector<std::string> kept;
  for (std::string_view line : split(log, '\n')) {
    const bool is_error =
        line.find("error") != std::string_view::npos || line.find("; fatal") != std::string_view::npos;
    const bool wanted = kept.empty() ? is_error : !line.empty();
    if (const size_t scratch = line.find(".part/"); scratch != std::string_view::npos) {
      line.remove_prefix(line.find('/', scratch) + 1);
    }
    if ((wanted || line.find("required from here") != std::string_view::npos) && kept.size() < most_diagnostic_lines) {
      kept.emplace_back(line.substr(line.starts_with(request.include_folder) ? request.include_folder.size() + 1 : 0));
    }
  }
  return kept.empty() ? std::string(log) : fmt::to_string(fmt::join(kept, "\n"));
}

void compile_for_cpu(const CompileRequest& request, const Scratch& scratch) {
  write_file(scratch / "kernel.cpp",
             fmt::format("#line 1 \"kernel.cu\"\n#include \"kernels/arch/entry.cuh\"\n{}TILETUNE_ENTRY({})\n",
                         request.source, request.entry));
  Words command = cpu_flags();
  command.insert(command.begin(), host_compiler());
  if (request.line_information) {
    command.emplace_back("-g");
  }
  command.insert(command.end(), {"-I" + request.include_folder, scratch / "kernel.cpp", "-shared", "-nostdlib", "-lgcc",
                                 "-o", scratch / "kernel.so"});
  run_compiler(command);
  fs::rename(scratch / "kernel.so", request.output);
}

std::string dependency_list(const std::string& output) { return output + ".dependencies"; }

/// The files of a rule for make, without the target.
Words prerequisites(std::string_view rule) {
  Words files(1);
  for (size_t at = rule.find(" : ") + 3; at < rule.size(); ++at) {
    const bool is_escape = rule[at] == '\\' && at + 1 < rule.size();
    at += is_escape ? 1 : 0;
    if (rule[at] == '\n' || (rule[at] == ' ' && !is_escape)) {
      files.emplace_back();
    } else {
      files.back() += rule[at];
    }
  }
  std::erase(files, "");
  return files;
}

/// Notes the hash of each file that nvcc read, apart from its own headers and ours, which the cache's key covers.
void note_dependencies(const CompileRequest& request, const Toolkit& toolkit, const Scratch& scratch) {
  const std::array known{(scratch / "").string(), request.include_folder,
                         fs::canonical(toolkit.nvcc).parent_path().parent_path().string() + "/"};
  std::ostringstream list;
  for (const std::string& file : prerequisites(read_file(scratch / "kernel.d"))) {
    const bool is_own =
        std::ranges::any_of(request.user_files, [&](const SourceFile& own) { return own.path == file; });
    if (is_own || std::ranges::none_of(known, [&](const std::string& folder) {
          return fs::weakly_canonical(file).string().starts_with(folder) || file.starts_with(folder);
        })) {
      list << hash_of(read_file(file)) << ' ' << std::quoted(fs::absolute(file).string()) << '\n';
    }
  }
  write_file(dependency_list(request.output), list.str());
}

void compile_for_gpu(const CompileRequest& request, const Scratch& scratch) {
  const Toolkit& toolkit = find_toolkit(request.target == DeviceKind::cuda);
  if (request.user_files.empty()) {
    compile_with_nvrtc(toolkit, request).write(request.output);
    return;
  }
  const GpuCode code = compile_with_nvcc(toolkit, request, scratch, scratch / "kernel.d");
  for (const SourceFile& file : request.user_files) {
    if (read_file(file.path) != file.text) {
      throw MachineError("{} has changed since this run began; run again", file.path);
    }
  }
  note_dependencies(request, toolkit, scratch);
  code.write(request.output);
}

Toolchain cpu_toolchain() {
  // The predefined macros tell the version, and what -march=native means here.
  Words command = cpu_flags();
  const std::string flags = fmt::format("{} -shared -nostdlib -lgcc", fmt::join(command, " "));
  command.insert(command.begin(), host_compiler());
  append(command, "-E -dM -x c++ /dev/null");
  const ProgramOutput macros = run_program(command);
  constexpr std::string_view marker = "#define __VERSION__ \"";
  const size_t start = macros.text.find(marker);
  if (!macros.succeeded || start == std::string::npos) {
    throw MachineError("the cpu device needs g++ 11 or later: install it, or name it in TILETUNE_CXX ({})",
                       split(macros.text, '\n').front());
  }
  const std::string_view version = split(std::string_view(macros.text).substr(start + marker.size()), '"').front();
  return {.name = fmt::format("g++ {}", version), .identity = hash_of(flags + macros.text)};
}

}  // namespace

std::string host_compiler() {
  const char* chosen = std::getenv("TILETUNE_CXX");
  return chosen != nullptr ? chosen : "g++";
}

std::string run_compiler(const Words& command) {
  const ProgramOutput output = run_program(command);
  if (output.succeeded) {
    return output.text;
  }
  const auto mentions = [&](std::string_view text) { return output.text.find(text) != std::string::npos; };
  if (!mentions("error") || mentions("No space left") || mentions("Killed signal") || mentions("cannot execute")) {
    throw MachineError("the compiler failed: {}", output.text);
  }
  throw Fault(Status::compile_error, output.text);
}

Words cpu_flags() {
  Words flags;
  append(flags, "-std=c++20 -fPIC -pipe -w -fvisibility=hidden -fno-exceptions -fno-rtti -fno-strict-aliasing");
  append(flags, "-fno-threadsafe-statics -fno-gnu-unique -fno-stack-protector -fno-math-errno -U_FORTIFY_SOURCE");
  append(flags, "-fno-plt -fdiagnostics-plain-output -fmax-errors=3 -O3 -march=native -ffp-contract=fast");
  return flags;
}

Toolchain find_toolchain(const DeviceInfo& device) {
  if (device.kind == DeviceKind::cpu) {
    return cpu_toolchain();
  }
  const Toolkit& toolkit = find_toolkit(device.kind == DeviceKind::cuda);
  const std::string nvrtc = nvrtc_version(toolkit);
  return {.name = nvrtc,
          .identity = fmt::format("{} sm_{} {} {}", nvrtc, device.architecture, name_of(device.kind),
                                  hash_of(run_program({toolkit.nvcc, "--version"}).text))};
}

void compile(const CompileRequest& request) {
  const Scratch scratch(temporary_beside(request.output));
  try {
    request.target == DeviceKind::cpu ? compile_for_cpu(request, scratch) : compile_for_gpu(request, scratch);
  } catch (const Fault& fault) {
    throw Fault(fault.status, diagnostics(fault.what(), request));
  }
}

bool is_up_to_date(const std::string& output, bool is_users) {
  std::error_code ignored;
  if (!fs::exists(output, ignored) || !is_users) {
    return fs::exists(output, ignored);
  }
  std::ifstream list(dependency_list(output));
  std::string hash;
  for (std::string file; list >> hash >> std::quoted(file);) {
    if (!fs::is_regular_file(file, ignored) || hash_of(read_file(file)) != hash) {
      return false;
    }
  }
  return !hash.empty();
}

}  // namespace tiletune
