file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/runtime/")
add_library(emulator STATIC ${sources})
target_link_libraries(emulator PUBLIC system)
# Each instruction rounds as PTX says, and registers are viewed as words of either width.
target_compile_options(emulator PRIVATE
  ${hot_loops} -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-strict-aliasing)
target_precompile_headers(emulator PRIVATE <algorithm> <deque> <functional> <list> <map> <memory> <optional> <span>
  <unordered_map> <unordered_set> <vector> <fmt/format.h>)

# One library stands in for both the runtime and the driver, for whatever has its folder in LD_LIBRARY_PATH.
if(CUDAToolkit_FOUND)
  file(GLOB sources CONFIGURE_DEPENDS runtime/*.cpp)
  set(symbols ${CMAKE_CURRENT_BINARY_DIR}/stand_in.map)
  file(CONFIGURE OUTPUT ${symbols} CONTENT "libcudart.so.${CUDAToolkit_VERSION_MAJOR} { global: cu*; __cuda*; local: *; };")
  add_library(stand_in SHARED EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(stand_in PRIVATE emulator ${CMAKE_DL_LIBS})
  target_link_options(stand_in PRIVATE LINKER:--version-script=${symbols} LINKER:--no-undefined LINKER:-Bsymbolic)
  target_include_directories(stand_in SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(stand_in PROPERTIES OUTPUT_NAME cudart SOVERSION ${CUDAToolkit_VERSION_MAJOR}
    CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in)
  add_custom_command(TARGET stand_in POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink
    $<TARGET_FILE_NAME:stand_in> $<TARGET_FILE_DIR:stand_in>/libcuda.so.1)
endif()
