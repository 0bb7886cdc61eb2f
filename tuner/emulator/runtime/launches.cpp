#include <elf.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "tuner/emulator/ptx/cubin.hpp"
#include "tuner/emulator/runtime/stand_in.hpp"

// The driver's functions for modules and launches.
using namespace tiletune::stand_in;  // NOLINT(google-build-using-namespace)
using tiletune::emulator::LaunchConfig;
using tiletune::emulator::volume_of;

namespace {

constexpr int default_shared_bytes = 48 << 10;
constexpr int largest_portable_cluster = 8;
constexpr int64_t steps_per_block = int64_t{1} << 30;
constexpr uint64_t steps_per_launch = 400;

void require_launchable(const CUfunc_st& function, const LaunchConfig& config) {
  constexpr std::array errors{CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
                              CUDA_ERROR_INVALID_CLUSTER_SIZE, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
                              CUDA_ERROR_NO_BINARY_FOR_GPU};
  if (const auto refusal = refusal_of(context().machine.card, *function.kernel, config)) {
    throw Refused{errors.at(static_cast<size_t>(refusal->kind))};
  }
  require(config.shared_bytes <= function.most_dynamic_shared_bytes);
  require(
      function.allows_large_clusters || volume_of(cluster_size(*function.kernel, config)) <= largest_portable_cluster,
      CUDA_ERROR_INVALID_CLUSTER_SIZE);
}

LaunchConfig config_of(const CUlaunchConfig& given) {
  LaunchConfig config{.grid = {given.gridDimX, given.gridDimY, given.gridDimZ},
                      .block = {given.blockDimX, given.blockDimY, given.blockDimZ},
                      .shared_bytes = given.sharedMemBytes,
                      .steps_per_block = steps_per_block};
  for (const CUlaunchAttribute& attribute : std::span(given.attrs, given.numAttrs)) {
    switch (attribute.id) {
      case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
        config.cluster = {attribute.value.clusterDim.x, attribute.value.clusterDim.y, attribute.value.clusterDim.z};
        break;
      case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
        config.is_cooperative = attribute.value.cooperative != 0;
        break;
      case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
        config.is_dependent = attribute.value.programmaticStreamSerializationAllowed != 0;
        break;
      case CU_LAUNCH_ATTRIBUTE_IGNORE:
      case CU_LAUNCH_ATTRIBUTE_PRIORITY:
      case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
      case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
        break;
      default:
        throw Refused{CUDA_ERROR_NOT_SUPPORTED};
    }
  }
  return config;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): cuda.h has a style of its own.
/// The image is PTX, or a cubin that is followed by its PTX.
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return guarded([&] {
    const auto* start = static_cast<const char*>(image);
    const size_t cubin =
        std::strncmp(start, ELFMAG, SELFMAG) == 0 ? tiletune::ptx::cubin_size({start, sizeof(Elf64_Ehdr)}) : 0;
    *module = &load_module({start, cubin}, start + cubin);
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return guarded([&] {
    context();
    require(module != nullptr, CUDA_ERROR_INVALID_HANDLE);
    tiletune::emulator::Kernel* kernel = module->module->kernel(name);
    require(kernel != nullptr, CUDA_ERROR_NOT_FOUND);
    const CUfunc_st fresh{
        .kernel = kernel,
        .most_dynamic_shared_bytes = default_shared_bytes - static_cast<int>(kernel->static_shared_bytes())};
    *function = &module->functions.try_emplace(name, fresh).first->second;
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return guarded([&] {
    require(function != nullptr, CUDA_ERROR_INVALID_HANDLE);
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
      require(value >= 0 && int64_t{value} + function->kernel->static_shared_bytes() <=
                                context().machine.card.shared_bytes_per_block);
      function->most_dynamic_shared_bytes = value;
    } else if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) {
      function->allows_large_clusters = value != 0;
    } else {
      require(attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, CUDA_ERROR_NOT_SUPPORTED);
    }
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                     size_t shared_bytes) {
  return guarded([&] {
    require(function != nullptr && threads > 0);
    *blocks = resident_blocks(context().machine.card, *function->kernel, threads, static_cast<int64_t>(shared_bytes));
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* given, CUfunction function, void** arguments, void** extra) {
  return guarded([&] {
    require(function != nullptr, CUDA_ERROR_INVALID_HANDLE);
    require(extra == nullptr, CUDA_ERROR_NOT_SUPPORTED);
    const LaunchConfig config = config_of(*given);
    require_launchable(*function, config);
    // The arguments are copied now, though a graph may use them much later.
    std::vector<std::string> values;
    for (const auto& [offset, bytes] : function->kernel->parameters()) {
      values.emplace_back(static_cast<const char*>(arguments[values.size()]), bytes);
    }
    issue(given->hStream, [kernel = function->kernel, config, values] {
      std::vector<const void*> pointers;
      std::ranges::transform(values, std::back_inserter(pointers),
                             [](const std::string& value) { return value.data(); });
      kernel->set_arguments(pointers.data());
      context().machine.clock += steps_per_launch;
      context().machine.launch(*kernel, config);
    });
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** arguments,
                        void** extra) {
  const CUlaunchConfig config{grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, nullptr, 0};
  return cuLaunchKernelEx(&config, function, arguments, extra);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
