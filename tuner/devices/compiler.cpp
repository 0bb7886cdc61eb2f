#include "tuner/devices/compiler.hpp"

#include <fmt/format.h>

#include "catalogue/errors.hpp"
#include "catalogue/text.hpp"
#include "kernels/external/adapt.hpp"
#include "tuner/devices/cuda.hpp"
#include "tuner/devices/emulator/hooks.hpp"
#include "tuner/hash.hpp"
#include "tuner/system/files.hpp"
#include "tuner/system/process.hpp"

namespace tiletune {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr size_t most_diagnostic_lines = 12;

/// The emulator rests on GCC's instrumentation, so this is not $CXX.
std::string host_compiler() {
  const char* chosen = std::getenv("TILETUNE_CXX");
  return chosen != nullptr ? chosen : "g++";
}

void append(Words& words, std::string_view text) {
  for (const std::string_view word : split(text, ' ')) {
    words.emplace_back(word);
  }
}

Words host_flags(DeviceKind target, int architecture) {
  Words flags;
  append(flags, "-std=c++20 -fPIC -pipe -w -fvisibility=hidden -fno-exceptions -fno-rtti -fno-strict-aliasing");
  append(flags, "-fno-threadsafe-statics -fno-gnu-unique -fno-stack-protector -fno-math-errno -U_FORTIFY_SOURCE");
  append(flags, "-fno-plt -fdiagnostics-plain-output -fmax-errors=3");
  if (target == DeviceKind::cpu) {
    append(flags, "-O3 -march=native -ffp-contract=fast");
  } else {
    // addr2line 2.40 names the wrong file for some lines of DWARF 5.
    append(flags, "-O1 -g1 -gdwarf-4 -DTILETUNE_EMULATOR -fsanitize=thread,bounds -fsanitize-coverage=trace-pc");
    append(flags, "--param=tsan-instrument-func-entry-exit=0 --param=tsan-distinguish-volatile=1 -fno-builtin");
    append(flags, "-fno-extern-tls-init -ffunction-sections -fdata-sections -fasynchronous-unwind-tables");
    flags.push_back(fmt::format("-D__CUDA_ARCH__={}0", architecture));
  }
  return flags;
}

Words link_flags(DeviceKind target) {
  Words flags{"-shared", "-nostdlib"};
  if (target == DeviceKind::emulator) {
    flags.push_back(fmt::format("-Wl,--gc-sections,--wrap={}", fmt::join(emulator::hook_names(), ",--wrap=")));
  }
  flags.emplace_back("-lgcc");
  return flags;
}

/// The main source, and where its includes are.
struct Unit {
  std::string source;
  Words includes;
};

/// A user's files are compiled from copies of what was read and hashed. The copies mirror their folders,
/// so that they find each other, and name the originals in errors.
Unit set_out(const CompileRequest& request, DeviceKind target, const Scratch& scratch) {
  Unit unit{.source = request.source, .includes = {"-I" + request.include_folder}};
  for (const SourceFile& file : request.user_files) {
    fs::create_directories((scratch / file.path).parent_path());
    write_file(scratch / file.path, external::adapted(file, target));
  }
  if (!request.user_files.empty()) {
    unit.includes.push_back("-I" + (scratch / request.user_files.front().path).parent_path().string());
    const fs::path folder = scratch / fmt::format("stand-ins-{}", static_cast<int>(target));
    for (const SourceFile& file : external::stand_ins(target)) {
      fs::create_directories((folder / file.path).parent_path());
      write_file(folder / file.path, file.text);
    }
    unit.includes.push_back("-I" + folder.string());
  }
  return unit;
}

/// The log from its first error on, without the paths of the cache.
std::string diagnostics(std::string_view log, const CompileRequest& request) {
  std::vector<std::string> kept;
  for (const std::string_view line : split(log, '\n')) {
    const bool wanted = kept.empty() ? line.find("error") != std::string_view::npos : !line.empty();
    if ((wanted || line.find("required from here") != std::string_view::npos) && kept.size() < most_diagnostic_lines) {
      kept.emplace_back(line.substr(line.starts_with(request.include_folder) ? request.include_folder.size() + 1 : 0));
    }
  }
  return kept.empty() ? std::string(log) : fmt::to_string(fmt::join(kept, "\n"));
}

void run_host_compiler(Words command) {
  command.insert(command.begin(), host_compiler());
  const ProgramOutput output = run_program(command);
  if (output.succeeded) {
    return;
  }
  const auto mentions = [&](std::string_view text) { return output.text.find(text) != std::string::npos; };
  if (!mentions("error") || mentions("No space left") || mentions("Killed signal") || mentions("cannot execute")) {
    throw MachineError("the compiler failed: {}", output.text);
  }
  throw Fault(Status::compile_error, output.text);
}

void compile_for_host(const CompileRequest& request, const Scratch& scratch) {
  const Unit unit = set_out(request, request.target, scratch);
  write_file(scratch / "kernel.cpp",
             fmt::format("#line 1 \"kernel.cu\"\n#include \"kernels/arch/entry.cuh\"\n{}TILETUNE_ENTRY({})\n",
                         unit.source, request.entry));
  Words command = host_flags(request.target, request.architecture);
  command.insert(command.end(), unit.includes.begin(), unit.includes.end());
  // Built-in kernels make their wide accesses through wrappers that check them, and are twice as fast without these.
  if (!request.user_files.empty()) {
    command.emplace_back("-fsanitize=alignment,object-size");
  }
  if (request.line_information) {
    command.emplace_back("-g");
  }
  command.insert(command.end(), {"-c", scratch / "kernel.cpp", "-o", scratch / "kernel.o"});
  run_host_compiler(command);
  // In a step of its own, the link brings in no sanitizer's runtime.
  command = link_flags(request.target);
  command.insert(command.begin(), {scratch / "kernel.o", "-o", scratch / "kernel.so"});
  run_host_compiler(command);
  fs::rename(scratch / "kernel.so", request.output);
}

Cubin compile_for_gpu(const CompileRequest& request, const Scratch& scratch) {
  const Unit unit = set_out(request, DeviceKind::cuda, scratch);
  return compile_with_nvrtc(request, unit.source, unit.includes);
}

bool nvrtc_accepts(const CompileRequest& request, const Scratch& scratch) {
  try {
    return !compile_for_gpu(request, scratch).code.empty();
  } catch (const std::runtime_error&) {
    return false;
  }
}

}  // namespace

Words cpu_flags() { return host_flags(DeviceKind::cpu, 0); }

Toolchain find_toolchain(const DeviceInfo& device) {
  if (device.kind == DeviceKind::cuda) {
    return {.name = nvrtc_version(), .identity = fmt::format("{} sm_{}", nvrtc_version(), device.architecture)};
  }
  // The predefined macros tell the version, and what -march=native means here.
  Words command = host_flags(device.kind, device.architecture);
  const std::string flags = fmt::format("{} {}", fmt::join(command, " "), fmt::join(link_flags(device.kind), " "));
  command.insert(command.begin(), host_compiler());
  append(command, "-E -dM -x c++ /dev/null");
  const ProgramOutput macros = run_program(command);
  constexpr std::string_view marker = "#define __VERSION__ \"";
  const size_t start = macros.text.find(marker);
  if (!macros.succeeded || start == std::string::npos) {
    throw MachineError("the {} device needs g++ 11 or later: install it, or name it in TILETUNE_CXX ({})", device.id,
                       split(macros.text, '\n').front());
  }
  const std::string_view version = split(std::string_view(macros.text).substr(start + marker.size()), '"').front();
  return {.name = fmt::format("g++ {}", version), .identity = hash_of(flags + macros.text)};
}

void compile(const CompileRequest& request) {
  const Scratch scratch(temporary_beside(request.output));
  try {
    if (request.target == DeviceKind::cuda) {
      const Cubin cubin = compile_for_gpu(request, scratch);
      write_file(request.output + ".log", cubin.log);
      write_file(request.output, cubin.symbol + '\0' + cubin.code);
    } else {
      compile_for_host(request, scratch);
    }
  } catch (const Fault& fault) {
    const std::string log = diagnostics(fault.what(), request);
    if (request.target == DeviceKind::emulator && !request.user_files.empty() && nvrtc_accepts(request, scratch)) {
      throw Fault(Status::unsupported, "valid CUDA, but the emulator lacks something that it uses: " + log);
    }
    throw Fault(fault.status, log);
  }
}

}  // namespace tiletune
