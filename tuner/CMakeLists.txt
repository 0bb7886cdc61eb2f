file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/devices/(cuda|cuda_absent|driver|nvrtc)\\.cpp$")
# Objects and not an archive: nothing in the program refers to the emulator's calls, which kernels need.
add_library(tuner OBJECT ${sources})
target_link_libraries(tuner
  PUBLIC kernels reference spdlog::spdlog
  PRIVATE Boost::context nlohmann_json::nlohmann_json SQLiteCpp ${XXHASH_LIBRARY} ${CMAKE_DL_LIBS})
target_link_options(tuner INTERFACE -rdynamic)
target_precompile_headers(tuner PRIVATE ${common_headers})

set_source_files_properties(explain.cpp image.cpp search.cpp devices/emulator/accesses.cpp devices/emulator/hooks.cpp
  devices/emulator/ordering.cpp devices/emulator/tensor_cores.cpp PROPERTIES COMPILE_OPTIONS "${hot_loops}"
  SKIP_PRECOMPILE_HEADERS ON)

# cuda_toolkit is what tuner needs of NVIDIA's libraries. Tests link a mock in its place.
if(CUDAToolkit_FOUND)
  target_sources(tuner PRIVATE devices/cuda.cpp devices/driver.cpp)
  target_include_directories(tuner SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  add_library(cuda_toolkit OBJECT devices/nvrtc.cpp)
  target_link_libraries(cuda_toolkit PRIVATE kernels reference)
  target_include_directories(cuda_toolkit SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_includes)
  target_compile_definitions(cuda_toolkit PRIVATE
    TILETUNE_CUDA_INCLUDES="${cuda_includes}"
    TILETUNE_CUDA_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}"
    TILETUNE_NVRTC_NAME="libnvrtc.so.${CUDAToolkit_VERSION_MAJOR}")
else()
  add_library(cuda_toolkit OBJECT devices/cuda_absent.cpp)
  target_link_libraries(cuda_toolkit PRIVATE kernels reference)
endif()
