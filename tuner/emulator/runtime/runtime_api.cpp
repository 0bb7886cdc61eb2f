#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstring>

#include "tuner/emulator/runtime/registry.hpp"

// The runtime, in terms of the driver. Their errors, handles and attributes have the same numbers.
using namespace tiletune::stand_in;  // NOLINT(google-build-using-namespace)

namespace {

thread_local cudaError_t last_error = cudaSuccess;
thread_local std::vector<cudaLaunchConfig_t> pushed_configurations;

void check(CUresult error) { require(error == CUDA_SUCCESS, error); }

Context& own_context() {
  return *(current_context() = current_context() != nullptr ? current_context() : &contexts().front());
}

/// Runs calls to the driver, in the first card's context if the thread has none yet.
cudaError_t call(const std::function<void()>& body) {
  const auto error = static_cast<cudaError_t>(guarded([&] {
    own_context();
    body();
  }));
  last_error = error != cudaSuccess ? error : last_error;
  return error;
}

template <class Function, class... Arguments>
cudaError_t forward(Function function, Arguments... arguments) {
  return call([&] { check(function(arguments...)); });
}

CUdeviceptr on_card(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

std::byte* part_of(const void* symbol, size_t offset, size_t bytes) {
  const tiletune::emulator::Region& variable = variable_for(symbol);
  require(offset <= variable.size && bytes <= variable.size - offset);
  return variable.bytes + offset;
}

void copy_now(void* to, const void* from, size_t bytes) {
  check(cuMemcpyAsync(on_card(to), on_card(from), bytes, nullptr));
  check(cuStreamSynchronize(nullptr));
}

const char* text_of(CUresult (*describe)(CUresult, const char**), cudaError_t error) {
  const char* text = nullptr;
  return describe(static_cast<CUresult>(error), &text) == CUDA_SUCCESS ? text : "unrecognized error code";
}

cudaError_t entry_point(const char* name, void** function, cudaDriverEntryPointQueryResult* status) {
  return static_cast<cudaError_t>(
      cuGetProcAddress(name, function, CUDA_VERSION, 0, reinterpret_cast<CUdriverProcAddressQueryResult*>(status)));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-identifier-naming,
// bugprone-reserved-identifier)
extern "C" {

// What nvcc's generated code calls.
void** __cudaRegisterFatBinary(void* wrapper) { return static_cast<void**>(register_binary(wrapper)); }
void __cudaRegisterFatBinaryEnd(void** /*binary*/) {}
void __cudaUnregisterFatBinary(void** /*binary*/) {}
char __cudaInitModule(void** /*binary*/) { return 1; }
void __cudaRegisterFunction(void** binary, const char* on_host, char* /*on_device*/, const char* name, ...) {
  register_symbol(binary, on_host, name);
}
void __cudaRegisterVar(void** binary, char* on_host, char* /*on_device*/, const char* name, ...) {
  register_symbol(binary, on_host, name);
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, CUstream stream) {
  pushed_configurations.push_back(
      {.gridDim = grid, .blockDim = block, .dynamicSmemBytes = shared_bytes, .stream = stream});
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, void* stream) {
  const cudaLaunchConfig_t config = pushed_configurations.back();
  pushed_configurations.pop_back();
  *grid = config.gridDim;
  *block = config.blockDim;
  *shared_bytes = config.dynamicSmemBytes;
  *static_cast<cudaStream_t*>(stream) = config.stream;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** kernel, const void* on_host) {
  *kernel = on_host;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                               cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

// Errors and cards.
cudaError_t cudaPeekAtLastError() { return last_error; }
cudaError_t cudaGetLastError() {
  return std::exchange(last_error,
                       current_context() != nullptr ? static_cast<cudaError_t>(current_context()->fault) : cudaSuccess);
}
const char* cudaGetErrorName(cudaError_t error) { return text_of(cuGetErrorName, error); }
const char* cudaGetErrorString(cudaError_t error) { return text_of(cuGetErrorString, error); }
cudaError_t cudaGetDeviceCount(int* count) { return forward(cuDeviceGetCount, count); }
cudaError_t cudaDeviceSynchronize() { return forward(cuCtxSynchronize); }
cudaError_t cudaDeviceReset() {
  last_error = cudaSuccess;
  return call([] { check(cuDevicePrimaryCtxReset(own_context().ordinal)); });
}

/// This and the next make no context current.
cudaError_t cudaGetDevice(int* device) {
  *device = current_context() != nullptr ? current_context()->ordinal : 0;
  return cudaSuccess;
}

#if CUDART_VERSION >= 12050
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned /*version*/,
                                             unsigned long long /*flags*/, cudaDriverEntryPointQueryResult* status) {
#else
cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long /*flags*/,
                                    cudaDriverEntryPointQueryResult* status) {
#endif
  return entry_point(name, function, status);
}

cudaError_t cudaSetDevice(int device) { return forward(cuDevicePrimaryCtxRetain, &current_context(), device); }

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return forward(cuDeviceGetAttribute, value, static_cast<CUdevice_attribute>(attribute), device);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return call([&] {
    const auto attribute = [&](cudaDeviceAttr which) {
      int value = 0;
      check(cuDeviceGetAttribute(&value, static_cast<CUdevice_attribute>(which), device));
      return value;
    };
    *properties = {};
    check(cuDeviceGetName(static_cast<char*>(properties->name), sizeof properties->name, device));
    properties->totalGlobalMem = memory_bytes;
    properties->major = attribute(cudaDevAttrComputeCapabilityMajor);
    properties->minor = attribute(cudaDevAttrComputeCapabilityMinor);
    properties->multiProcessorCount = attribute(cudaDevAttrMultiProcessorCount);
    properties->warpSize = attribute(cudaDevAttrWarpSize);
    properties->maxThreadsPerBlock = attribute(cudaDevAttrMaxThreadsPerBlock);
    properties->maxThreadsPerMultiProcessor = attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
    properties->sharedMemPerBlock = attribute(cudaDevAttrMaxSharedMemoryPerBlock);
    properties->sharedMemPerBlockOptin = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    properties->sharedMemPerMultiprocessor = attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
    properties->cooperativeLaunch = attribute(cudaDevAttrCooperativeLaunch);
    properties->l2CacheSize = attribute(cudaDevAttrL2CacheSize);
  });
}

// Memory.
cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  *pointer = nullptr;
  return bytes == 0 ? cudaSuccess : forward(cuMemAlloc, reinterpret_cast<CUdeviceptr*>(pointer), bytes);
}
cudaError_t cudaFree(void* pointer) { return forward(cuMemFree, on_card(pointer)); }
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/) {
  return call([&] { copy_now(to, from, bytes); });
}
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/, cudaStream_t stream) {
  return forward(cuMemcpyAsync, on_card(to), on_card(from), bytes, stream);
}
cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                               cudaMemcpyKind /*kind*/) {
  return call([&] { copy_now(part_of(symbol, offset, bytes), from, bytes); });
}
cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind /*kind*/) {
  return call([&] { copy_now(to, part_of(symbol, offset, bytes), bytes); });
}
cudaError_t cudaMemset(void* to, int byte, size_t bytes) { return cudaMemsetAsync(to, byte, bytes, nullptr); }
cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t stream) {
  return forward(cuMemsetD8Async, on_card(to), static_cast<unsigned char>(byte), bytes, stream);
}

// Streams, events and graphs.
cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, 0); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return forward(cuStreamCreate, stream, flags);
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return forward(cuStreamDestroy, stream); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return forward(cuStreamSynchronize, stream); }
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return forward(cuStreamBeginCapture, stream, static_cast<CUstreamCaptureMode>(mode));
}
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return forward(cuStreamEndCapture, stream, graph);
}
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags) {
  return forward(cuGraphInstantiateWithFlags, executable, graph, flags);
}
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return forward(cuGraphLaunch, executable, stream);
}
cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return forward(cuGraphDestroy, graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) { return forward(cuGraphExecDestroy, executable); }
cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, 0); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return forward(cuEventCreate, event, flags);
}
cudaError_t cudaEventDestroy(cudaEvent_t event) { return forward(cuEventDestroy, event); }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) { return forward(cuEventRecord, event, stream); }
cudaError_t cudaEventSynchronize(cudaEvent_t event) { return forward(cuEventSynchronize, event); }
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop) {
  return forward(cuEventElapsedTime, milliseconds, start, stop);
}

// Kernels.
cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return call(
      [&] { check(cuFuncSetAttribute(function_for(kernel), static_cast<CUfunction_attribute>(attribute), value)); });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel, int threads,
                                                                   size_t shared_bytes, unsigned /*flags*/) {
  return call(
      [&] { check(cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function_for(kernel), threads, shared_bytes)); });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel, void** arguments) {
  static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute));
  const auto& [grid, block, shared_bytes, stream, attributes, count] = *config;
  const CUlaunchConfig same{grid.x,
                            grid.y,
                            grid.z,
                            block.x,
                            block.y,
                            block.z,
                            static_cast<unsigned>(std::min<size_t>(shared_bytes, UINT32_MAX)),
                            stream,
                            reinterpret_cast<CUlaunchAttribute*>(attributes),
                            count};
  return call([&] { check(cuLaunchKernelEx(&same, function_for(kernel), arguments, nullptr)); });
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                             cudaStream_t stream) {
  const cudaLaunchConfig_t config{grid, block, shared_bytes, stream, nullptr, 0};
  return cudaLaunchKernelExC(&config, kernel, arguments);
}

cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                        size_t shared_bytes, cudaStream_t stream) {
  cudaLaunchAttribute cooperative{.id = cudaLaunchAttributeCooperative, .val = {.cooperative = 1}};
  const cudaLaunchConfig_t config{grid, block, shared_bytes, stream, &cooperative, 1};
  return cudaLaunchKernelExC(&config, kernel, arguments);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-identifier-naming,
// bugprone-reserved-identifier)
