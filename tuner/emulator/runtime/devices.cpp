#include <dlfcn.h>
#include <fmt/core.h>

#include "tuner/emulator/runtime/stand_in.hpp"

// The driver's functions for cards, contexts and errors.
using namespace tiletune::stand_in;  // NOLINT(google-build-using-namespace)

namespace {

Context& context_of(CUdevice device) {
  require(device >= 0 && device < std::ssize(contexts()), CUDA_ERROR_INVALID_DEVICE);
  return contexts()[device];
}

void write_text(char* to, int room, const std::string& text) {
  require(to != nullptr && room > 0);
  to[text.copy(to, room - 1)] = '\0';
}

#define TILETUNE_ERROR(name, text) \
  {                                \
    name, { #name, text }          \
  }

CUresult describe(CUresult error, const char** text, size_t which) {
  static const std::map<CUresult, std::array<const char*, 2>> errors{
      TILETUNE_ERROR(CUDA_SUCCESS, "no error"),
      TILETUNE_ERROR(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
      TILETUNE_ERROR(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
      TILETUNE_ERROR(CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"),
      TILETUNE_ERROR(CUDA_ERROR_INVALID_CONTEXT, "invalid device context"),
      TILETUNE_ERROR(CUDA_ERROR_NO_BINARY_FOR_GPU, "no kernel image is available for execution on the device"),
      TILETUNE_ERROR(CUDA_ERROR_INVALID_PTX, "the PTX could not be loaded"),
      TILETUNE_ERROR(CUDA_ERROR_INVALID_HANDLE, "invalid resource handle"),
      TILETUNE_ERROR(CUDA_ERROR_ILLEGAL_STATE, "the operation cannot be performed in the present state"),
      TILETUNE_ERROR(CUDA_ERROR_NOT_FOUND, "named symbol not found"),
      TILETUNE_ERROR(CUDA_ERROR_ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
      TILETUNE_ERROR(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "too many resources requested for launch"),
      TILETUNE_ERROR(CUDA_ERROR_LAUNCH_TIMEOUT, "the launch timed out and was terminated"),
      TILETUNE_ERROR(CUDA_ERROR_ASSERT, "device-side assert triggered"),
      TILETUNE_ERROR(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned address"),
      TILETUNE_ERROR(CUDA_ERROR_LAUNCH_FAILED, "unspecified launch failure"),
      TILETUNE_ERROR(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, "too many blocks in cooperative launch"),
      TILETUNE_ERROR(CUDA_ERROR_NOT_SUPPORTED, "operation not supported"),
      TILETUNE_ERROR(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "operation not permitted when stream is capturing"),
      TILETUNE_ERROR(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "operation failed due to a previous error during capture"),
      TILETUNE_ERROR(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                     "operation would make the legacy stream depend on a capturing blocking stream"),
      TILETUNE_ERROR(CUDA_ERROR_INVALID_CLUSTER_SIZE,
                     "a kernel launch error has occurred due to cluster misconfiguration"),
      TILETUNE_ERROR(CUDA_ERROR_UNKNOWN, "unknown error")};
  const auto found = errors.find(error);
  *text = found != errors.end() ? found->second.at(which) : nullptr;
  return found != errors.end() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): cuda.h has a style of its own.
CUresult cuGetErrorName(CUresult error, const char** text) { return describe(error, text, 0); }
CUresult cuGetErrorString(CUresult error, const char** text) { return describe(error, text, 1); }

CUresult cuGetProcAddress(const char* name, void** function, int /*version*/, cuuint64_t /*flags*/,
                          CUdriverProcAddressQueryResult* status) {
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&describe), &own);
  void* library = dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  *function = dlsym(library, fmt::format("{}_v2", name).c_str());
  *function = *function != nullptr ? *function : dlsym(library, name);
  if (status != nullptr) {
    *status = *function != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  }
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  return guarded([&] { require(flags == 0 && !contexts().empty()); });
}

CUresult cuDriverGetVersion(int* version) {
  return guarded([&] { *version = CUDA_VERSION; });
}

CUresult cuDeviceGetCount(int* count) {
  return guarded([&] { *count = static_cast<int>(contexts().size()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return guarded([&] { *device = context_of(ordinal).ordinal; });
}

/// No real card has such a name, so its times are never taken for one's.
CUresult cuDeviceGetName(char* name, int room, CUdevice device) {
  return guarded([&] {
    write_text(name, room, fmt::format("Stand-in sm_{}, not a GPU", context_of(device).machine.card.architecture));
  });
}

CUresult cuDeviceGetPCIBusId(char* id, int room, CUdevice device) {
  return guarded([&] { write_text(id, room, fmt::format("none:{}", context_of(device).ordinal)); });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return guarded([&] {
    context_of(device);
    *bytes = memory_bytes;
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return guarded([&] {
    const tiletune::emulator::Card& card = context_of(device).machine.card;
    const std::map<CUdevice_attribute, int> attributes{
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, card.architecture / 10},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, card.architecture % 10},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, card.multiprocessors},
        {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 32 * card.warps_per_multiprocessor},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, card.blocks_per_multiprocessor},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, INT32_MAX},
        {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 65536},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 48 << 10},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, card.shared_bytes_per_block},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, card.shared_bytes_per_block + 1024},
        {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, card.multiprocessors << 12},
        {CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, 1},
        {CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, card.architecture >= 90 ? 1 : 0}};
    require(attributes.contains(attribute));
    *value = attributes.at(attribute);
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* primary, CUdevice device) {
  return guarded([&] { *primary = &context_of(device); });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return guarded([&] {
    Context& own = context_of(device);
    own.modules.clear();
    own = {.ordinal = device, .machine = {.card = own.machine.card}};
  });
}

CUresult cuCtxSetCurrent(CUcontext next) {
  return guarded([&] { current_context() = next; });
}

CUresult cuCtxSynchronize() {
  return guarded([] {
    for (CUstream_st& stream : context().streams) {
      require_no_capture(&stream);
    }
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
