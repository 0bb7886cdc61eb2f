file(GLOB sources CONFIGURE_DEPENDS system/*.cpp)
add_library(system STATIC ${sources})
target_link_libraries(system PUBLIC catalogue)

add_subdirectory(emulator)

file(GLOB sources CONFIGURE_DEPENDS *.cpp devices/*.cpp store/*.cpp)
if(CUDAToolkit_FOUND)
  list(FILTER sources EXCLUDE REGEX "/devices/cuda_absent\\.cpp$")
else()
  list(FILTER sources EXCLUDE REGEX "/devices/(cuda|driver)\\.cpp$")
endif()
add_library(tuner STATIC ${sources})
embed_files(tuner embedded_wheel_list ${PROJECT_SOURCE_DIR}/cuda-wheels.txt)
target_link_libraries(tuner
  PUBLIC kernels reference system emulator spdlog::spdlog
  PRIVATE nlohmann_json::nlohmann_json SQLiteCpp ${XXHASH_LIBRARY} ${CMAKE_DL_LIBS})
target_include_directories(tuner SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_precompile_headers(tuner PRIVATE ${common_headers})

set_source_files_properties(explain.cpp image.cpp search.cpp
  PROPERTIES COMPILE_OPTIONS "${hot_loops}" SKIP_PRECOMPILE_HEADERS ON)
# The program looks first for the toolkit that it was built with, unless that is only in the build folder.
cmake_path(IS_PREFIX PROJECT_BINARY_DIR "${CUDAToolkit_BIN_DIR}" is_fetched)
if(CUDAToolkit_FOUND AND NOT is_fetched)
  cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH cuda_root)
endif()
set_source_files_properties(devices/toolkit.cpp PROPERTIES COMPILE_DEFINITIONS
  "TILETUNE_CUDA_ROOT=\"${cuda_root}\";TILETUNE_LIBRARY_ARCHITECTURE=\"${CMAKE_LIBRARY_ARCHITECTURE}\"")
