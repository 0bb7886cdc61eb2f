// Takes the place of the CUDA runtime and NVRTC, with the emulator behind it, so that the cuda device and all above it
// run on a machine with no GPU. Like the real runtime, it refuses to synchronise a capturing stream, and a kernel's
// fault is reported late and never goes away.

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <cstring>
#include <map>

#include "tuner/devices/compiler.hpp"
#include "tuner/devices/cuda.hpp"
#include "tuner/devices/emulator/copies.hpp"
#include "tuner/devices/emulator/emulator.hpp"
#include "tuner/devices/emulator/machine.hpp"
#include "tuner/devices/host_device.hpp"

namespace tiletune {
namespace {

using Graph = std::vector<std::function<void()>>;

constexpr const char* parameter_sizes = R"(
template <class Kernel> struct Sizes;
template <class... P> struct Sizes<void (*)(P...)> { static constexpr int list[] = {sizeof(P)..., 0}; };
extern "C" [[gnu::visibility("default")]] const int* parameter_sizes() { return Sizes<decltype(&ENTRY)>::list; }
)";

struct Card {
  std::unique_ptr<Device> emulator = open_emulator(describe_emulator(90));
  std::map<std::byte*, std::pair<Memory, size_t>> allocations;
  std::unique_ptr<Graph> capture;
  cudaError_t sticky = cudaSuccess;
  float last_milliseconds = 0;
};

Card& card() {
  static Card only;
  return only;
}

std::byte* allocate(size_t bytes) {
  Memory memory = map_private(static_cast<int64_t>((bytes + 255) / 256 * 256));
  card().allocations[memory.get()] = {memory, bytes};
  return memory.get();
}

cudaError_t enqueue(std::function<void()> work) {
  const cudaError_t earlier = card().sticky;
  if (card().capture) {
    card().capture->push_back(std::move(work));
  } else {
    work();
  }
  return earlier;
}

/// Like a real card, this one lets a kernel read and write all that is allocated.
void execute(const Launch& launch, const std::string& binary) {
  Problem everything;
  Buffers buffers;
  for (const auto& [start, allocation] : card().allocations) {
    everything.operands.push_back(
        {.written = true, .shape = {static_cast<int64_t>(allocation.second / 4)}, .strides = {1}});
    buffers.operands.push_back(start);
  }
  try {
    card().emulator->begin_call(everything, buffers, 0);
    std::ranges::for_each(emulator::machine.regions, [](emulator::Region& region) { region.initialised = true; });
    card().emulator->bind(launch, binary, buffers)();
  } catch (const Fault& fault) {
    std::fprintf(stderr, "mock GPU: %s\n", fault.what());
    card().sticky = cudaErrorLaunchFailure;
  }
}

CUresult encode_tiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* base,
                      const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box,
                      const cuuint32_t* /*steps*/, CUtensorMapInterleave /*interleave*/, CUtensorMapSwizzle swizzle) {
  emulator::encode_tensor_map({.element_bytes = type == CU_TENSOR_MAP_DATA_TYPE_UINT16 ? 2 : 4,
                               .extents = Extents(extents, extents + rank),
                               .stride_bytes = Extents(strides, strides + rank - 1),
                               .box = Extents(box, box + rank),
                               .swizzle_bytes = 16 << swizzle},
                              static_cast<std::byte*>(base), map);
  return CUDA_SUCCESS;
}

CUresult page_size(size_t* bytes) {
  *bytes = 4096;
  return CUDA_SUCCESS;
}

CUresult reserve(CUdeviceptr* range, size_t bytes) {
  *range = reinterpret_cast<CUdeviceptr>(allocate(bytes));
  return CUDA_SUCCESS;
}

CUresult succeed() { return CUDA_SUCCESS; }

}  // namespace

std::string nvrtc_version() { return "mock NVRTC"; }

/// The "cubin" is the path of the kernel as compiled for the emulator.
Cubin compile_with_nvrtc(const CompileRequest& request, const std::string& /*source*/,
                         const std::vector<std::string>& /*options*/) {
  CompileRequest emulated = request;
  emulated.target = DeviceKind::emulator;
  emulated.source += fmt::format("#define ENTRY {}\n{}", request.entry, parameter_sizes);
  emulated.output += ".so";
  compile(emulated);
  const bool is_probe = request.source.find("ceilings.cuh") != std::string::npos;
  return {.symbol = "kernel", .code = (is_probe ? "" : emulated.output) + '\0'};
}

}  // namespace tiletune

using tiletune::card;

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name,readability-named-parameter)
cudaError_t cudaGetDeviceCount(int* count) {
  *count = 2;
  return cudaSuccess;
}
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  *properties = {.name = "Mock GPU", .totalGlobalMem = 1 << 28, .major = 9};
  properties->multiProcessorCount = 2;
  properties->l2CacheSize = 1 << 14;
  properties->sharedMemPerBlockOptin = 227 << 10;
  return cudaSuccess;
}
cudaError_t cudaDriverGetVersion(int* version) {
  *version = 13000;
  return cudaSuccess;
}
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** address, unsigned, unsigned long long,
                                             cudaDriverEntryPointQueryResult*) {
  const std::map<std::string, void*> functions{
      {"cuTensorMapEncodeTiled", reinterpret_cast<void*>(tiletune::encode_tiled)},
      {"cuMemGetAllocationGranularity", reinterpret_cast<void*>(tiletune::page_size)},
      {"cuMemAddressReserve", reinterpret_cast<void*>(tiletune::reserve)}};
  *address = functions.contains(name) ? functions.at(name) : reinterpret_cast<void*>(tiletune::succeed);
  return cudaSuccess;
}
const char* cudaGetErrorName(cudaError_t error) {
  return error == cudaErrorLaunchFailure ? "cudaErrorLaunchFailure" : "misuse";
}
const char* cudaGetErrorString(cudaError_t) { return "from the mock"; }
cudaError_t cudaGetLastError() { return card().sticky; }
cudaError_t cudaSetDevice(int) { return cudaSuccess; }
cudaError_t cudaDeviceSynchronize() { return card().capture ? cudaErrorStreamCaptureUnsupported : card().sticky; }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t*, unsigned) { return cudaSuccess; }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaDeviceSynchronize(); }
cudaError_t cudaEventCreate(cudaEvent_t*) { return cudaSuccess; }
cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t) { return card().sticky; }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaDeviceSynchronize(); }
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t, cudaEvent_t) {
  *milliseconds = card().last_milliseconds;
  return card().sticky;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  *memory = tiletune::allocate(bytes);
  return cudaDeviceSynchronize();
}
cudaError_t cudaFree(void* memory) {
  card().allocations.erase(static_cast<std::byte*>(memory));
  return cudaDeviceSynchronize();
}
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind, cudaStream_t) {
  return tiletune::enqueue([=] { std::memcpy(to, from, bytes); });
}
cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t) {
  return tiletune::enqueue([=] { std::memset(to, byte, bytes); });
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* code, cudaJitOption*, void**, unsigned,
                                cudaLibraryOption*, void**, unsigned) {
  *library = static_cast<cudaLibrary_t>(const_cast<void*>(code));
  return card().sticky;
}
cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library, const char*) {
  *kernel = reinterpret_cast<cudaKernel_t>(library);
  return card().sticky;
}
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes*, const void*) { return card().sticky; }
cudaError_t cudaFuncSetAttribute(const void*, cudaFuncAttribute, int) { return card().sticky; }
cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                             cudaStream_t) {
  const std::string binary = static_cast<const char*>(kernel);
  if (binary.empty()) {
    return tiletune::enqueue([] {});  // A probe, which would take the emulator minutes and writes nothing.
  }
  tiletune::Launch launch{.cubes = {grid.x, grid.y, grid.z},
                          .units = {block.x, block.y, block.z},
                          .shared_bytes = static_cast<int64_t>(shared_bytes)};
  card().emulator->bind(launch, binary, {});
  const auto sizes = reinterpret_cast<const int* (*)()>(dlsym(tiletune::load_shared_object(binary), "parameter_sizes"));
  for (const int* size = sizes(); *size != 0; ++size, ++arguments) {
    const auto* bytes = static_cast<const uint8_t*>(*arguments);
    launch.arguments.emplace_back(tiletune::Bytes(bytes, bytes + *size));
  }
  return tiletune::enqueue([=] { tiletune::execute(launch, binary); });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t, cudaStreamCaptureMode) {
  card().capture = std::make_unique<tiletune::Graph>();
  return card().sticky;
}
cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t* graph) {
  *graph = reinterpret_cast<cudaGraph_t>(card().capture.release());
  return card().sticky;
}
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long) {
  *executable = reinterpret_cast<cudaGraphExec_t>(new tiletune::Graph(*reinterpret_cast<tiletune::Graph*>(graph)));
  return card().sticky;
}
cudaError_t cudaGraphUpload(cudaGraphExec_t, cudaStream_t) { return card().sticky; }
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t) {
  const auto& graph = *reinterpret_cast<tiletune::Graph*>(executable);
  std::ranges::for_each(graph, tiletune::enqueue);
  card().last_milliseconds = 0.4F * static_cast<float>(graph.size());
  return cudaSuccess;
}
cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete reinterpret_cast<tiletune::Graph*>(graph);
  return cudaSuccess;
}
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return cudaGraphDestroy(reinterpret_cast<cudaGraph_t>(executable));
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name,readability-named-parameter)
