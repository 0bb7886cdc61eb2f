#include <fmt/format.h>

#include "app/export/kernel_file.hpp"
#include "app/export/names.hpp"
#include "app/export/writers.hpp"
#include "tuner/devices/compiler.hpp"
#include "tuner/devices/gpu_code.hpp"

namespace tiletune::exports {
namespace {

constexpr const char* header = R"(// {}
// Each launch takes the first element of each operand, which must be aligned to 256 bytes, and a workspace of the given
// size that is aligned likewise and may hold anything. {}
#ifndef TILETUNE_KERNELS_H
#define TILETUNE_KERNELS_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {{
#endif

{}
#ifdef __cplusplus
}}
#endif

#endif
)";

constexpr const char* project = R"(# {} Use add_subdirectory, and link to tiletune_kernels.
cmake_minimum_required(VERSION 3.20)
project(tiletune_kernels LANGUAGES {})

set(sources
  {})
add_library(tiletune_kernels STATIC ${{sources}})
target_include_directories(tiletune_kernels PUBLIC ${{CMAKE_CURRENT_SOURCE_DIR}})
set_target_properties(tiletune_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON)
{})";

std::string settings_for(const DeviceInfo& device) {
  if (device.is_gpu()) {
    // CMake before 3.25.2 does not know nvcc's flag for C++20, and only the "a" target has wgmma.
    return fmt::format(
        "set_target_properties(tiletune_kernels PROPERTIES CUDA_ARCHITECTURES OFF)\n"
        "target_compile_options(tiletune_kernels PRIVATE -std=c++20 --expt-relaxed-constexpr "
        "-gencode=arch={},code={})\n",
        target_name(device.architecture, "compute"), target_name(device.architecture));
  }
  return fmt::format(
      "find_package(OpenMP REQUIRED COMPONENTS CXX)\n"
      "target_link_libraries(tiletune_kernels PRIVATE OpenMP::OpenMP_CXX)\n"
      "set_source_files_properties(${{sources}} PROPERTIES LANGUAGE CXX)\n"
      "# The flags with which g++ built them for validation.\n"
      "target_compile_options(tiletune_kernels PRIVATE {})\n",
      fmt::join(cpu_flags(), " "));
}

}  // namespace

void write_kernels(const AddFile& add, Winners& winners) {
  winners.narrow_to_one_device();
  const DeviceInfo& device = winners.devices().front();
  const Names names(winners.distinct_names(device));
  std::vector<std::string> files;
  std::vector<std::string> declarations;
  winners.each_distinct(device, [&](const Winner& winner) {
    const std::string name = names.of(winner.standing.problem);
    KernelFile file = kernel_file(name, winner);
    add(files.emplace_back(name + ".cu"), file.source);
    declarations.push_back(std::move(file.declarations));
  });
  add("tiletune_kernels.h",
      fmt::format(header, signature,
                  device.is_gpu() ? "It queues the work on a cudaStream_t, and returns a cudaError_t."
                                  : "It ignores the stream, and returns 0 once it is done, or ENOMEM.",
                  fmt::join(declarations, "\n")));
  add("CMakeLists.txt", fmt::format(project, signature, device.is_gpu() ? "CXX CUDA" : "CXX", fmt::join(files, "\n  "),
                                    settings_for(device)));
}

}  // namespace tiletune::exports
