#pragma once

#include <cuda.h>

// Host code that both the cuda device and exported kernels use.
namespace tiletune::shipped {

/// Axes start with the contiguous one.
struct MapShape {
  int element_bytes;
  int swizzle_bytes;  ///< 16 means none.
  int rank;
  cuuint64_t extents[5];
  cuuint64_t stride_bytes[4];  ///< For all axes but the first.
  cuuint32_t box[5];           ///< How many elements a box takes,
  cuuint32_t steps[5];         ///< and how far apart they are.
};

/// `encode` is the driver's function, which needs a current context.
inline CUresult encode_map(decltype(&cuTensorMapEncodeTiled) encode, CUtensorMap* map, const void* base,
                           const MapShape& shape) {
  // The driver's box is what the elements span.
  cuuint32_t spans[5] = {};
  for (int axis = 0; axis < shape.rank; ++axis) {
    spans[axis] = shape.box[axis] * shape.steps[axis];
  }
  constexpr CUtensorMapSwizzle by_32_bytes[] = {CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_SWIZZLE_32B,
                                                CU_TENSOR_MAP_SWIZZLE_64B, CU_TENSOR_MAP_SWIZZLE_NONE,
                                                CU_TENSOR_MAP_SWIZZLE_128B};
  return encode(map, shape.element_bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16 : CU_TENSOR_MAP_DATA_TYPE_UINT32,
                shape.rank, const_cast<void*>(base), shape.extents, shape.stride_bytes, spans, shape.steps,
                CU_TENSOR_MAP_INTERLEAVE_NONE, by_32_bytes[shape.swizzle_bytes / 32],
                CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

}  // namespace tiletune::shipped
