#include "tuner/devices/cuda.hpp"

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <map>

#include "catalogue/text.hpp"
#include "kernels/arch/target.cuh"
#include "kernels/shipped/tensor_map.cuh"
#include "tuner/devices/arguments.hpp"
#include "tuner/devices/discovery.hpp"
#include "tuner/devices/host_device.hpp"

namespace tiletune {
namespace {

constexpr int oldest_architecture = 80;

std::string describe(cudaError_t error) {
  return fmt::format("{}: {}", cudaGetErrorName(error), cudaGetErrorString(error));
}

/// For calls that no kernel can make fail.
void require(cudaError_t error) {
  if (error != cudaSuccess) {
    throw MachineError("CUDA: {}", describe(error));
  }
}

void require(CUresult error) {
  if (error != CUDA_SUCCESS) {
    throw MachineError("CUDA: driver error {}{}", static_cast<int>(error),
                       error == CUDA_ERROR_OUT_OF_MEMORY ? ", out of memory" : "");
  }
}

/// For calls that launch a kernel or follow one.
void blame_kernel(cudaError_t error) {
  if (error == cudaSuccess) {
    return;
  }
  // These refuse a launch, and leave the context sound.
  const bool refused = error == cudaErrorLaunchOutOfResources || error == cudaErrorInvalidValue ||
                       error == cudaErrorInvalidConfiguration;
  cudaGetLastError();
  throw Fault(refused ? Status::unsupported : Status::crashed, describe(error));
}

/// The runtime hands out the driver's functions, so that nothing links against a driver that may be absent.
template <class Function>
Function* driver_function(const char* name) {
  void* address = nullptr;
  require(cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault, nullptr));
  return reinterpret_cast<Function*>(address);
}

#define TILETUNE_DRIVER(name) driver_function<decltype(name)>(#name)

void encode_tensor_map(const TensorMapRecipe& recipe, std::byte* base, void* map) {
  shipped::MapShape shape{.element_bytes = recipe.element_bytes,
                          .swizzle_bytes = recipe.swizzle_bytes,
                          .rank = static_cast<int>(recipe.box.size())};
  std::ranges::copy(recipe.extents, std::begin(shape.extents));
  std::ranges::copy(recipe.stride_bytes, std::begin(shape.stride_bytes));
  for (int axis = 0; axis < shape.rank; ++axis) {
    shape.box[axis] = static_cast<cuuint32_t>(recipe.box[axis]);
    shape.steps[axis] = static_cast<cuuint32_t>(recipe.step(axis));
  }
  const CUresult error = shipped::encode_map(static_cast<CUtensorMap*>(map), base, shape);
  if (error != CUDA_SUCCESS) {
    throw Fault(Status::unsupported,
                fmt::format("the driver refuses a tensor map, with error {}", static_cast<int>(error)));
  }
}

/// Maps whole pages into the middle of a larger range of addresses, and returns their last `bytes`.
Memory allocate_fenced(int64_t bytes, int ordinal) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = ordinal;
  size_t page = 0;
  require(TILETUNE_DRIVER(cuMemGetAllocationGranularity)(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  const size_t mapped = round_up(static_cast<size_t>(bytes), page);

  CUdeviceptr range = 0;
  require(TILETUNE_DRIVER(cuMemAddressReserve)(&range, mapped + (2 * page), 0, 0, 0));
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver gives addresses as integers.
  Memory memory(reinterpret_cast<std::byte*>(range + page + mapped - bytes),
                [=, unmap = TILETUNE_DRIVER(cuMemUnmap), release = TILETUNE_DRIVER(cuMemAddressFree)](std::byte*) {
                  cudaDeviceSynchronize();
                  unmap(range + page, mapped);
                  release(range, mapped + (2 * page));
                });
  CUmemGenericAllocationHandle pages = 0;
  require(TILETUNE_DRIVER(cuMemCreate)(&pages, mapped, &properties, 0));
  require(TILETUNE_DRIVER(cuMemMap)(range + page, mapped, 0, pages, 0));
  require(TILETUNE_DRIVER(cuMemRelease)(pages));  // The mapping keeps them.
  const CUmemAccessDesc access{.location = properties.location, .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  require(TILETUNE_DRIVER(cuMemSetAccess)(range + page, mapped, &access, 1));
  return memory;
}

dim3 to_dim3(const Dim3& size) {
  return {static_cast<unsigned>(size[0]), static_cast<unsigned>(size[1]), static_cast<unsigned>(size[2])};
}

/// Its stream, events and kernels last as long as the worker process.
class Cuda final : public Device {
 public:
  explicit Cuda(DeviceInfo info) : info_(std::move(info)) {
    require(cudaSetDevice(info_.ordinal));
    require(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    require(cudaEventCreate(&start_));
    require(cudaEventCreate(&stop_));
  }

  Memory allocate(int64_t bytes, bool fenced) override {
    if (fenced) {
      return allocate_fenced(bytes, info_.ordinal);
    }
    void* memory = nullptr;
    const cudaError_t error = cudaMalloc(&memory, bytes);
    cudaGetLastError();
    require(error);
    return {static_cast<std::byte*>(memory), cudaFree};
  }

  Memory mirror(const Memory& host, int64_t bytes) override {
    Memory memory = allocate(bytes, false);
    copy(memory.get(), host.get(), bytes);
    return memory;
  }

  void copy(void* to, const void* from, int64_t bytes) override {
    if (bytes > 0) {
      blame_kernel(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_));
      finish();
    }
  }

  void fill(void* to, unsigned char byte, int64_t bytes) override {
    blame_kernel(cudaMemsetAsync(to, byte, bytes, stream_));
  }

  void evict_cache() override {
    const int64_t bytes = 2 * info_.cache_bytes;
    ballast_ = ballast_ ? ballast_ : allocate(bytes, false);
    fill(ballast_.get(), 0, bytes);
  }

  std::function<void()> bind(const Launch& launch, const std::string& binary, const Buffers& buffers) override {
    Loaded& loaded = load(binary);
    if (launch.shared_bytes > loaded.shared_bytes) {
      blame_kernel(cudaFuncSetAttribute(loaded.kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                        static_cast<int>(launch.shared_bytes)));
      loaded.shared_bytes = launch.shared_bytes;
    }
    return [this, kernel = loaded.kernel, cubes = to_dim3(launch.cubes), units = to_dim3(launch.units),
            shared_bytes = launch.shared_bytes,
            arguments = std::make_shared<BoundArguments>(launch.arguments, buffers, encode_tensor_map)] {
      blame_kernel(cudaLaunchKernel(kernel, cubes, units, arguments->pointers(), shared_bytes, stream_));
    };
  }

  void finish() override { blame_kernel(cudaStreamSynchronize(stream_)); }

  [[nodiscard]] void* stream() const override { return stream_; }

  std::function<double()> record(std::function<void()> launches) override {
    cudaGraph_t captured = nullptr;
    blame_kernel(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeRelaxed));
    try {
      launches();
    } catch (const Fault& fault) {
      throw Fault(Status::crashed, fault.what());  // The stream is left capturing, so the worker must go.
    }
    blame_kernel(cudaStreamEndCapture(stream_, &captured));
    const std::shared_ptr<CUgraph_st> graph(captured, cudaGraphDestroy);
    cudaGraphExec_t made = nullptr;
    blame_kernel(cudaGraphInstantiate(&made, graph.get(), 0));
    const std::shared_ptr<CUgraphExec_st> executable(made, cudaGraphExecDestroy);
    blame_kernel(cudaGraphUpload(made, stream_));

    // The closure keeps `launches` because a vendor library's graph may refer to what it owns.
    return [this, executable, launches = std::move(launches)] {
      float milliseconds = 0;
      blame_kernel(cudaEventRecord(start_, stream_));
      blame_kernel(cudaGraphLaunch(executable.get(), stream_));
      blame_kernel(cudaEventRecord(stop_, stream_));
      blame_kernel(cudaEventSynchronize(stop_));
      blame_kernel(cudaEventElapsedTime(&milliseconds, start_, stop_));
      return milliseconds * 1e3;
    };
  }

 private:
  struct Loaded {
    std::string file;  ///< Kept, because the driver loads lazily.
    cudaKernel_t kernel = nullptr;
    int64_t shared_bytes = 0;
  };

  Loaded& load(const std::string& binary) {
    Loaded& loaded = kernels_[binary];
    if (loaded.kernel == nullptr) {
      loaded.file = read_file(binary);
      const std::string symbol = loaded.file.substr(0, loaded.file.find('\0'));
      loaded.file.erase(0, symbol.size() + 1);
      cudaLibrary_t library = nullptr;
      cudaError_t error = cudaLibraryLoadData(&library, loaded.file.data(), nullptr, nullptr, 0, nullptr, nullptr, 0);
      error = error != cudaSuccess ? error : cudaLibraryGetKernel(&loaded.kernel, library, symbol.c_str());
      // Asking for attributes loads the code now, and not inside a capture.
      cudaFuncAttributes attributes{};
      error = error != cudaSuccess ? error : cudaFuncGetAttributes(&attributes, loaded.kernel);
      if (error != cudaSuccess) {
        discard_binary(binary, describe(error));
      }
    }
    return loaded;
  }

  DeviceInfo info_;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t start_ = nullptr;
  cudaEvent_t stop_ = nullptr;
  Memory ballast_;
  std::map<std::string, Loaded> kernels_;
};

/// "580.65.06, CUDA 13.0"
std::string driver_version() {
  int cuda = 0;
  require(cudaDriverGetVersion(&cuda));
  const std::string release = nvidia_driver_release();
  return fmt::format("{}CUDA {}.{}", release.empty() ? "" : release + ", ", cuda / 1000, cuda % 1000 / 10);
}

}  // namespace

GpuSurvey find_gpus() {
  int count = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&count); error != cudaSuccess) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    return {.why_none = driver == 0 ? "no NVIDIA driver is installed" : cudaGetErrorString(error)};
  }
  GpuSurvey survey{.why_none = "no GPU is visible"};
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cudaDeviceProp card{};
    require(cudaGetDeviceProperties(&card, ordinal));
    const int architecture = (card.major * 10) + card.minor;
    if (architecture < oldest_architecture) {
      survey.why_none =
          fmt::format("{} is sm_{}, and sm_{} is the oldest supported", card.name, architecture, oldest_architecture);
      continue;
    }
    survey.gpus.push_back({.kind = DeviceKind::cuda,
                           .id = fmt::format("cuda:{}", ordinal),
                           .model = card.name,
                           .driver = driver_version(),
                           .ordinal = ordinal,
                           .architecture = architecture,
                           .multiprocessors = card.multiProcessorCount,
                           .shared_bytes_per_cube = static_cast<int64_t>(card.sharedMemPerBlockOptin),
                           .cache_bytes = card.l2CacheSize,
                           .memory_bytes = static_cast<int64_t>(card.totalGlobalMem)});
  }
  return survey;
}

std::unique_ptr<Device> open_cuda(const DeviceInfo& info) { return std::make_unique<Cuda>(info); }

}  // namespace tiletune
