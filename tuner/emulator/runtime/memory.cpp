#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "kernels/arch/target.cuh"
#include "tuner/emulator/runtime/stand_in.hpp"
#include "tuner/emulator/tensor_map.hpp"

// The driver's functions for memory and tensor maps.
using namespace tiletune::stand_in;  // NOLINT(google-build-using-namespace)
using tiletune::emulator::Region;
using tiletune::emulator::TensorMap;

namespace {

constexpr size_t granularity = 2 << 20;

// NOLINTNEXTLINE(performance-no-int-to-ptr): the driver gives addresses as integers.
std::byte* pointer_to(CUdeviceptr address) { return reinterpret_cast<std::byte*>(address); }

void add_buffer(CUdeviceptr address, size_t bytes) {
  std::memset(pointer_to(address), 0xFF, bytes);
  context().machine.global.add_buffer(fmt::format("the allocation at {:#x}", address), {pointer_to(address), bytes},
                                      false);
}

/// The bits that say which of these bytes are written. Null for host memory, and where all are.
std::byte* written_bits(CUdeviceptr address, size_t bytes) {
  const Region* region = context().machine.global.find(address);
  require(region == nullptr || bytes <= region->size - (address - region->address));
  return region != nullptr && region->written != nullptr ? region->written + (address - region->address) : nullptr;
}

template <class Describe>
CUresult encode(CUtensorMap* encoded, CUtensorMapDataType type, cuuint32_t rank, const void* base,
                const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* steps, TensorMap map,
                Describe describe_box) {
  return guarded([&] {
    require(context().machine.card.architecture >= 90, CUDA_ERROR_NOT_SUPPORTED);
    using enum TensorMap::Element;
    constexpr std::array types{u8, u16, u32, s32, u64, s64, f16, f32, f64, bf16, f32_ftz, tf32, tf32_ftz};
    require(reinterpret_cast<uintptr_t>(encoded) % 64 == 0 && rank >= 1 && rank <= TensorMap::most_axes &&
            std::cmp_less(+type, types.size()));
    map.base = reinterpret_cast<uintptr_t>(base);
    map.last_axis = static_cast<uint8_t>(rank - 1);
    map.element = types.at(type);
    std::copy_n(strides, rank - 1, map.stride_bytes.begin());
    for (size_t axis = 0; axis < rank; ++axis) {
      require(extents[axis] >= 1 && extents[axis] <= uint64_t{1} << 32 && steps[axis] <= UINT8_MAX);
      map.last_index.at(axis) = static_cast<uint32_t>(extents[axis] - 1);
      map.steps.at(axis) = static_cast<uint8_t>(steps[axis]);
    }
    describe_box(map);
    require(!map.broken_rule());
    *encoded = {};
    std::memcpy(encoded, &map, sizeof map);
  });
}

uint16_t box_side(cuuint32_t elements) { return static_cast<uint16_t>(std::min<cuuint32_t>(elements, UINT16_MAX)); }

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): cuda.h has a style of its own.
CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return guarded([&] {
    require_no_capture(std::nullopt);
    require(bytes > 0);
    require(bytes <= memory_bytes, CUDA_ERROR_OUT_OF_MEMORY);
    const tiletune::Memory memory = tiletune::map_private(static_cast<int64_t>(tiletune::round_up(bytes, 256)));
    *address = reinterpret_cast<uintptr_t>(memory.get());
    context().allocations[*address] = memory;
    add_buffer(*address, bytes);
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return guarded([&] {
    require_no_capture(std::nullopt);
    require(address == 0 || context().allocations.erase(address) == 1);
    context().machine.global.remove(address);
  });
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return guarded([&] {
    issue(stream, [=, target = written_bits(to, bytes), source = written_bits(from, bytes)] {
      std::memmove(pointer_to(to), pointer_to(from), bytes);
      if (target != nullptr) {
        source != nullptr ? std::memmove(target, source, bytes) : std::memset(target, 0xFF, bytes);
      }
    });
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t bytes, CUstream stream) {
  return guarded([&] {
    require(bytes == 0 || context().machine.global.find(to) != nullptr);
    issue(stream, [=, target = written_bits(to, bytes)] {
      std::memset(pointer_to(to), byte, bytes);
      std::fill_n(target, target != nullptr ? bytes : 0, std::byte{0xFF});
    });
  });
}

CUresult cuMemGetAllocationGranularity(size_t* bytes, const CUmemAllocationProp* /*properties*/,
                                       CUmemAllocationGranularity_flags /*which*/) {
  return guarded([&] { *bytes = granularity; });
}

CUresult cuMemAddressReserve(CUdeviceptr* range, size_t bytes, size_t /*alignment*/, CUdeviceptr /*wanted*/,
                             unsigned long long flags) {
  return guarded([&] {
    require(bytes > 0 && bytes % granularity == 0 && flags == 0);
    const tiletune::Memory memory = tiletune::map_private(static_cast<int64_t>(bytes + granularity));
    *range = tiletune::round_up(reinterpret_cast<uintptr_t>(memory.get()), granularity);
    context().allocations[*range] = memory;
  });
}

CUresult cuMemAddressFree(CUdeviceptr range, size_t /*bytes*/) {
  return guarded([&] { require(context().allocations.erase(range) == 1); });
}

/// The handle is the size. Pages cannot be mapped twice here.
CUresult cuMemCreate(CUmemGenericAllocationHandle* pages, size_t bytes, const CUmemAllocationProp* properties,
                     unsigned long long flags) {
  return guarded([&] {
    require(bytes > 0 && bytes % granularity == 0 && flags == 0 && properties->type == CU_MEM_ALLOCATION_TYPE_PINNED);
    require(bytes <= memory_bytes, CUDA_ERROR_OUT_OF_MEMORY);
    *pages = bytes;
  });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle pages) {
  return guarded([&] { require(pages != 0); });
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle pages,
                  unsigned long long flags) {
  return guarded([&] { require(address % granularity == 0 && bytes == pages && offset == 0 && flags == 0); });
}

/// Mapped pages are out of a kernel's reach until this.
CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc* access, size_t count) {
  return guarded([&] {
    require(count == 1 && access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE &&
            access->location.id == context().ordinal);
    add_buffer(address, bytes);
  });
}

CUresult cuMemUnmap(CUdeviceptr address, size_t /*bytes*/) {
  return guarded([&] { context().machine.global.remove(address); });
}

CUresult cuTensorMapEncodeTiled(CUtensorMap* encoded, CUtensorMapDataType type, cuuint32_t rank, void* base,
                                const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion /*promotion*/, CUtensorMapFloatOOBfill fill) {
  return encode(encoded, type, rank, base, extents, strides, steps,
                {.interleave = static_cast<uint8_t>(interleave),
                 .swizzle = static_cast<uint8_t>(swizzle),
                 .fills_with_nan = static_cast<uint8_t>(fill)},
                [&](TensorMap& map) { std::transform(box, box + rank, map.box.begin(), box_side); });
}

CUresult cuTensorMapEncodeIm2col(CUtensorMap* encoded, CUtensorMapDataType type, cuuint32_t rank, void* base,
                                 const cuuint64_t* extents, const cuuint64_t* strides, const int* lower_corner,
                                 const int* upper_corner, cuuint32_t channels, cuuint32_t pixels,
                                 const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                 CUtensorMapL2promotion /*promotion*/, CUtensorMapFloatOOBfill fill) {
  return encode(encoded, type, rank, base, extents, strides, steps,
                {.interleave = static_cast<uint8_t>(interleave),
                 .swizzle = static_cast<uint8_t>(swizzle),
                 .fills_with_nan = static_cast<uint8_t>(fill),
                 .is_im2col = 1},
                [&](TensorMap& map) {
                  require(rank >= 3);
                  const int reach = std::array{1 << 15, 1 << 7, 1 << 4}.at(rank - 3);
                  for (size_t axis = 0; axis + 2 < rank; ++axis) {
                    require(std::min(lower_corner[axis], upper_corner[axis]) >= -reach &&
                            std::max(lower_corner[axis], upper_corner[axis]) < reach);
                    map.lower_corner.at(axis) = static_cast<int16_t>(lower_corner[axis]);
                    map.upper_corner.at(axis) = static_cast<int16_t>(upper_corner[axis]);
                  }
                  map.box = {box_side(channels), box_side(pixels)};
                });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
