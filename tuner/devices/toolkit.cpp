#include "tuner/devices/toolkit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "catalogue/embedded_file.hpp"
#include "catalogue/errors.hpp"
#include "catalogue/text.hpp"
#include "tuner/devices/cuda.hpp"
#include "tuner/system/process.hpp"

namespace tiletune {

std::span<const EmbeddedFile> embedded_wheel_list();  // NOLINT(misc-use-internal-linkage): the build generates it

namespace {

namespace fs = std::filesystem;

constexpr int newest_major = 13;
constexpr int oldest_major = 12;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

fs::path own_wheel_folder() {
  const std::string data = variable("XDG_DATA_HOME");
  return fs::path(data.empty() ? variable("HOME") + "/.local/share" : data) / "tiletune/cuda";
}

fs::path first_present(std::initializer_list<fs::path> paths) {
  std::error_code ignored;
  const auto* found = std::ranges::find_if(paths, [&](const fs::path& path) { return fs::exists(path, ignored); });
  return found != paths.end() ? *found : fs::path();
}

/// A root is a toolkit's folder, or one that pip has put wheels in.
void search(const fs::path& root, int newest, Toolkit& toolkit) {
  if (toolkit.nvcc.empty()) {
    toolkit.nvcc = first_present({root / "bin/nvcc", root / "nvidia/cu13/bin/nvcc"});
  }
  for (int major = newest; major >= oldest_major && toolkit.nvrtc.empty(); --major) {
    const std::string name = fmt::format("libnvrtc.so.{}", major);
    const fs::path wheels = root / "nvidia";
    toolkit.ptxas = first_present({root / "bin/ptxas", wheels / (major == 12 ? "cuda_nvcc" : "cu13") / "bin/ptxas"});
    if (!toolkit.ptxas.empty()) {
      toolkit.nvrtc = first_present({root / "lib64" / name, root / "lib" / name,
                                     root / "lib" / TILETUNE_LIBRARY_ARCHITECTURE / name,
                                     wheels / (major == 12 ? "cuda_nvrtc" : "cu13") / "lib" / name});
    }
  }
}

std::string install_command(int newest) {
  std::vector<std::string_view> wheels = split(embedded_wheel_list().front().text, '\n');
  std::erase_if(wheels, [&](std::string_view line) {
    return !line.starts_with("nvidia") || (newest > 12 && line.find("-cu12") != std::string_view::npos);
  });
  return fmt::format("python3 -m pip install --upgrade --target '{}' {}", own_wheel_folder().string(),
                     fmt::join(wheels, " "));
}

Toolkit find(int newest) {
  Toolkit toolkit;
  const auto is_whole_after = [&](const fs::path& root) {
    if (root.is_absolute()) {
      search(root, newest, toolkit);
    }
    return !toolkit.nvcc.empty() && !toolkit.nvrtc.empty();
  };
  const std::string chosen = variable("TILETUNE_CUDA");
  if (!chosen.empty()) {
    is_whole_after(fs::absolute(chosen));
  } else {
    // ./dev puts wheels beside the program.
    std::vector<fs::path> roots{TILETUNE_CUDA_ROOT, fs::read_symlink("/proc/self/exe").parent_path() / "cuda",
                                variable("CUDA_HOME"), own_wheel_folder()};
    const std::string path = variable("PATH");
    std::ranges::transform(split(path, ':'), std::back_inserter(roots),
                           [](std::string_view folder) { return fs::path(folder).parent_path(); });
    roots.emplace_back("/usr/local/cuda");
    if (std::ranges::none_of(roots, is_whole_after)) {
      const std::string folders = run_program({"python3", "-c", "import sys; print(*sys.path, sep='\\n')"}).text;
      std::ranges::any_of(split(folders, '\n'), is_whole_after);
    }
  }
  if (!is_whole_after({})) {
    throw MachineError(
        "GPU kernels need NVIDIA's compilers, of CUDA {}{}. Install the CUDA Toolkit, or, under NVIDIA's licence "
        "(https://docs.nvidia.com/cuda/eula), run: {}",
        newest > oldest_major ? "12.4 or later" : "12.4 to 12.9 for this driver",
        chosen.empty() ? "" : fmt::format(", and TILETUNE_CUDA names {}, which lacks them", chosen),
        install_command(newest));
  }
  return toolkit;
}

}  // namespace

const Toolkit& find_toolkit(bool for_driver) {
  if (const int driver = for_driver ? driver_cuda_version() / 1000 : 0; driver != 0 && driver < newest_major) {
    static const Toolkit older = find(driver);
    return older;
  }
  static const Toolkit any = find(newest_major);
  return any;
}

}  // namespace tiletune
