file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/devices/(cuda|cuda_absent|nvrtc)\\.cpp$")
# Objects and not an archive: nothing in the program refers to the emulator's calls, which kernels need.
add_library(tuner OBJECT ${sources})
target_link_libraries(tuner
  PUBLIC kernels reference spdlog::spdlog
  PRIVATE Boost::context nlohmann_json::nlohmann_json SQLiteCpp ${XXHASH_LIBRARY} ${CMAKE_DL_LIBS})
target_link_options(tuner INTERFACE -rdynamic)
target_precompile_headers(tuner PRIVATE ${common_headers})

set_source_files_properties(explain.cpp image.cpp devices/emulator/accesses.cpp devices/emulator/hooks.cpp
  devices/emulator/ordering.cpp devices/emulator/tensor_cores.cpp PROPERTIES COMPILE_OPTIONS "${hot_loops}"
  SKIP_PRECOMPILE_HEADERS ON)

if(CUDAToolkit_FOUND AND TARGET CUDA::nvrtc)
  list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_includes)
  target_sources(tuner PRIVATE devices/cuda.cpp devices/nvrtc.cpp)
  target_include_directories(tuner SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set_source_files_properties(devices/nvrtc.cpp PROPERTIES COMPILE_DEFINITIONS
    "TILETUNE_CUDA_INCLUDES=\"${cuda_includes}\";TILETUNE_CUDA_LIBRARIES=\"${CUDAToolkit_LIBRARY_DIR}\";TILETUNE_NVRTC_NAME=\"libnvrtc.so.${CUDAToolkit_VERSION_MAJOR}\"")
  # The static runtime looks for a driver only when it is first called.
  set(cuda_runtime CUDA::cudart_static PARENT_SCOPE)
else()
  target_sources(tuner PRIVATE devices/cuda_absent.cpp)
endif()
