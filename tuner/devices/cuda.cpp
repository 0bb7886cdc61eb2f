#include "tuner/devices/cuda.hpp"

#include <algorithm>
#include <map>

#include "kernels/arch/target.cuh"
#include "kernels/shipped/tensor_map.cuh"
#include "tuner/devices/arguments.hpp"
#include "tuner/devices/discovery.hpp"
#include "tuner/devices/driver.hpp"
#include "tuner/devices/gpu_code.hpp"
#include "tuner/devices/host_device.hpp"
#include "tuner/devices/nvml.hpp"

namespace tiletune {
namespace {

using driver::require;

constexpr int oldest_architecture = 80;

/// For calls that launch a kernel or follow one. A launch that the driver refuses is the kernel's failure too.
void blame_kernel(CUresult error, std::string_view what = "") {
  if (error != CUDA_SUCCESS) {
    throw Fault(error == CUDA_ERROR_OUT_OF_MEMORY ? Status::skipped : Status::crashed,
                fmt::format("{}{}", what, driver::describe(error)));
  }
}

CUdeviceptr on_card(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

// NOLINTNEXTLINE(performance-no-int-to-ptr): the driver gives addresses as integers.
std::byte* pointer_to(CUdeviceptr address) { return reinterpret_cast<std::byte*>(address); }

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
  blame_kernel(
      shipped::encode_map(TILETUNE_DRIVER(cuTensorMapEncodeTiled), static_cast<CUtensorMap*>(map), base, shape),
      "the driver refuses a tensor map: ");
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
  Memory memory(pointer_to(range + page + mapped - bytes), [=](std::byte*) {
    TILETUNE_DRIVER(cuCtxSynchronize)();
    TILETUNE_DRIVER(cuMemUnmap)(range + page, mapped);
    TILETUNE_DRIVER(cuMemAddressFree)(range, mapped + (2 * page));
  });
  CUmemGenericAllocationHandle pages = 0;
  require(TILETUNE_DRIVER(cuMemCreate)(&pages, mapped, &properties, 0));
  require(TILETUNE_DRIVER(cuMemMap)(range + page, mapped, 0, pages, 0));
  require(TILETUNE_DRIVER(cuMemRelease)(pages));  // The mapping keeps them.
  const CUmemAccessDesc access{.location = properties.location, .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  require(TILETUNE_DRIVER(cuMemSetAccess)(range + page, mapped, &access, 1));
  return memory;
}

CUdevice card_at(int ordinal) {
  CUdevice card = 0;
  require(TILETUNE_DRIVER(cuDeviceGet)(&card, ordinal));
  return card;
}

/// Its context, stream, events and kernels last as long as the worker process.
class Cuda final : public Device {
 public:
  explicit Cuda(DeviceInfo info) : info_(std::move(info)) {
    // The primary context is the one that vendor libraries use.
    CUcontext context = nullptr;
    require(TILETUNE_DRIVER(cuInit)(0));
    require(TILETUNE_DRIVER(cuDevicePrimaryCtxRetain)(&context, card_at(info_.ordinal)));
    require(TILETUNE_DRIVER(cuCtxSetCurrent)(context));
    require(TILETUNE_DRIVER(cuStreamCreate)(&stream_, CU_STREAM_NON_BLOCKING));
    require(TILETUNE_DRIVER(cuEventCreate)(&start_, CU_EVENT_DEFAULT));
    require(TILETUNE_DRIVER(cuEventCreate)(&stop_, CU_EVENT_DEFAULT));
  }

  Memory allocate(int64_t bytes, bool fenced) override {
    if (fenced) {
      return allocate_fenced(bytes, info_.ordinal);
    }
    CUdeviceptr address = 0;
    require(TILETUNE_DRIVER(cuMemAlloc)(&address, std::max<int64_t>(bytes, 1)));
    return {pointer_to(address), [address](std::byte*) { TILETUNE_DRIVER(cuMemFree)(address); }};
  }

  Memory mirror(const Memory& host, int64_t bytes) override {
    Memory memory = allocate(bytes, false);
    copy(memory.get(), host.get(), bytes);
    return memory;
  }

  void copy(void* to, const void* from, int64_t bytes) override {
    if (bytes > 0) {
      blame_kernel(TILETUNE_DRIVER(cuMemcpyAsync)(on_card(to), on_card(from), bytes, stream_));
      finish();
    }
  }

  void fill(void* to, unsigned char byte, int64_t bytes) override {
    blame_kernel(TILETUNE_DRIVER(cuMemsetD8Async)(on_card(to), byte, bytes, stream_));
  }

  std::function<void()> bind(const Launch& launch, const std::string& binary, const Buffers& buffers) override {
    Loaded& loaded = load(binary);
    if (launch.shared_bytes > loaded.shared_bytes) {
      blame_kernel(TILETUNE_DRIVER(cuFuncSetAttribute)(loaded.kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                       static_cast<int>(launch.shared_bytes)),
                   fmt::format("the driver refuses {} bytes of dynamic shared memory: ", launch.shared_bytes));
      loaded.shared_bytes = launch.shared_bytes;
    }
    return [this, kernel = loaded.kernel, grid = launch.cubes, block = launch.units, shared_bytes = launch.shared_bytes,
            arguments = std::make_shared<BoundArguments>(launch.arguments, buffers, encode_tensor_map)] {
      blame_kernel(TILETUNE_DRIVER(cuLaunchKernel)(kernel, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                                                   shared_bytes, stream_, arguments->pointers(), nullptr),
                   "the launch fails: ");
    };
  }

  void finish() override { blame_kernel(TILETUNE_DRIVER(cuStreamSynchronize)(stream_)); }

  [[nodiscard]] void* stream() const override { return stream_; }

  std::function<double()> record(std::function<void()> launches) override {
    CUgraphExec made = nullptr;
    blame_kernel(TILETUNE_DRIVER(cuGraphInstantiateWithFlags)(&made, capture(launches).get(), 0));
    const std::shared_ptr<CUgraphExec_st> executable(made, TILETUNE_DRIVER(cuGraphExecDestroy));
    blame_kernel(TILETUNE_DRIVER(cuGraphUpload)(made, stream_));

    // The closure keeps `launches` because a vendor library's graph may refer to what it owns.
    return [this, executable, launches = std::move(launches)] {
      float milliseconds = 0;
      blame_kernel(TILETUNE_DRIVER(cuEventRecord)(start_, stream_));
      blame_kernel(TILETUNE_DRIVER(cuGraphLaunch)(executable.get(), stream_));
      blame_kernel(TILETUNE_DRIVER(cuEventRecord)(stop_, stream_));
      blame_kernel(TILETUNE_DRIVER(cuEventSynchronize)(stop_));
      blame_kernel(TILETUNE_DRIVER(cuEventElapsedTime)(&milliseconds, start_, stop_));
      return milliseconds * 1e3;
    };
  }

  std::optional<Clocks> clocks() override {
    std::array<char, 32> bus_id{};
    require(TILETUNE_DRIVER(cuDeviceGetPCIBusId)(bus_id.data(), bus_id.size(), card_at(info_.ordinal)));
    return read_clocks(bus_id.data());
  }

 private:
  struct Loaded {
    std::string file;  ///< Kept, because the driver loads lazily.
    CUfunction kernel = nullptr;
    int64_t shared_bytes = 0;
  };

  std::shared_ptr<CUgraph_st> capture(const std::function<void()>& launches) {
    blame_kernel(TILETUNE_DRIVER(cuStreamBeginCapture)(stream_, CU_STREAM_CAPTURE_MODE_RELAXED));
    std::exception_ptr failure;
    try {
      launches();
    } catch (...) {
      failure = std::current_exception();
    }
    CUgraph captured = nullptr;
    const CUresult ended = TILETUNE_DRIVER(cuStreamEndCapture)(stream_, &captured);
    std::shared_ptr<CUgraph_st> graph(captured, TILETUNE_DRIVER(cuGraphDestroy));
    if (failure) {
      std::rethrow_exception(failure);
    }
    blame_kernel(ended);
    return graph;
  }

  Loaded& load(const std::string& binary) {
    Loaded& loaded = kernels_[binary];
    if (loaded.kernel == nullptr) {
      const GpuCode code = read_gpu_code(binary);
      // A driver reads only the cubin. The stand-in for one runs the PTX that follows it.
      loaded.file = code.cubin + code.ptx;
      CUmodule module = nullptr;
      CUresult error = TILETUNE_DRIVER(cuModuleLoadData)(&module, loaded.file.data());
      if (error == CUDA_SUCCESS) {
        error = TILETUNE_DRIVER(cuModuleGetFunction)(&loaded.kernel, module, code.symbol.c_str());
      }
      if (error == CUDA_ERROR_OUT_OF_MEMORY) {
        blame_kernel(error);
      }
      if (error != CUDA_SUCCESS) {
        discard_binary(binary, driver::describe(error));
      }
    }
    return loaded;
  }

  DeviceInfo info_;
  CUstream stream_ = nullptr;
  CUevent start_ = nullptr;
  CUevent stop_ = nullptr;
  std::map<std::string, Loaded> kernels_;
};

DeviceInfo describe_card(int ordinal) {
  const CUdevice card = card_at(ordinal);
  const auto attribute = [card](CUdevice_attribute which) {
    int value = 0;
    require(TILETUNE_DRIVER(cuDeviceGetAttribute)(&value, which, card));
    return value;
  };
  std::array<char, 256> name{};
  size_t memory = 0;
  require(TILETUNE_DRIVER(cuDeviceGetName)(name.data(), name.size(), card));
  require(TILETUNE_DRIVER(cuDeviceTotalMem)(&memory, card));
  const int cuda = driver_cuda_version();
  const std::string release = nvidia_driver_release();
  return {.kind = DeviceKind::cuda,
          .id = fmt::format("cuda:{}", ordinal),
          .model = name.data(),
          .driver = fmt::format("{}CUDA {}.{}", release.empty() ? "" : release + ", ", cuda / 1000, cuda % 1000 / 10),
          .ordinal = ordinal,
          .architecture = (10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)) +
                          attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          .multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .shared_bytes_per_cube = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
          .cache_bytes = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
          .memory_bytes = static_cast<int64_t>(memory)};
}

}  // namespace

int driver_cuda_version() {
  int version = 0;
  if (driver::is_installed()) {
    require(TILETUNE_DRIVER(cuDriverGetVersion)(&version));
  }
  return version;
}

GpuSurvey find_gpus() {
  if (!driver::is_installed()) {
    return {.why_none = "no NVIDIA driver of release 525 or later is installed"};
  }
  if (const CUresult error = TILETUNE_DRIVER(cuInit)(0); error != CUDA_SUCCESS) {
    return {.why_none = driver::describe(error)};
  }
  int count = 0;
  require(TILETUNE_DRIVER(cuDeviceGetCount)(&count));
  GpuSurvey survey{.why_none = "no GPU is visible"};
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    if (DeviceInfo card = describe_card(ordinal); card.architecture >= oldest_architecture) {
      survey.gpus.push_back(std::move(card));
    } else {
      survey.why_none = fmt::format("{} is sm_{}, and sm_{} is the oldest supported", card.model, card.architecture,
                                    oldest_architecture);
    }
  }
  return survey;
}

std::unique_ptr<Device> open_cuda(const DeviceInfo& info) { return std::make_unique<Cuda>(info); }

}  // namespace tiletune
