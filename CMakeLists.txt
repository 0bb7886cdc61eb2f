cmake_minimum_required(VERSION 3.22)
project(tiletune VERSION 0.1.0 LANGUAGES C CXX DESCRIPTION "Finds the fastest kernel and proves that it is right")

option(TILETUNE_CUDA "Use the CUDA Toolkit if it is found" ON)
option(TILETUNE_TESTS "Build the tests" OFF)
option(TILETUNE_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, RelWithDebInfo or Debug" FORCE)
endif()
# Only the references, the emulator and the readers gain from more than this, and they ask for it themselves.
string(REPLACE "-O3" "-O1" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(hot_loops $<$<CONFIG:Release>:-O3>)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
include_directories(${PROJECT_SOURCE_DIR})
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers;-Wno-psabi>"
  # GCC sees uninitialised bytes in the inactive members of std::variant.
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-maybe-uninitialized>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${TILETUNE_WERROR}>>:-Werror>")

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(muparser REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(pugixml REQUIRED)
find_package(spdlog REQUIRED)
find_package(SQLiteCpp REQUIRED)
find_package(ZLIB REQUIRED)
find_path(RAPIDJSON_INCLUDES rapidjson/reader.h REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)
if(TILETUNE_CUDA)
  find_package(CUDAToolkit 12.4 QUIET)
endif()
message(STATUS "CUDA Toolkit: ${CUDAToolkit_FOUND} ${CUDAToolkit_VERSION}")

# Puts files into a target, behind `std::span<const EmbeddedFile> accessor()`.
function(embed_files target accessor)
  set(blobs "")
  set(entries "")
  foreach(path IN LISTS ARGN)
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${path})
    string(MAKE_C_IDENTIFIER "embedded_${name}" symbol)
    string(APPEND blobs "extern \"C\" const char ${symbol}[], ${symbol}_end[];\n"
      "asm(R\"(.pushsection .rodata\n${symbol}: .incbin \"${path}\"\n${symbol}_end: .popsection)\");\n")
    string(APPEND entries "{\"${name}\", {${symbol}, ${symbol}_end}},\n")
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${accessor}.cpp)
  file(GENERATE OUTPUT ${source} CONTENT "#include <span>\n#include \"catalogue/embedded_file.hpp\"\n${blobs}
namespace tiletune { std::span<const EmbeddedFile> ${accessor}() {
static const EmbeddedFile files[] = {\n${entries}};\nreturn files; } }\n")
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${ARGN}" SKIP_UNITY_BUILD_INCLUSION ON)
  target_sources(${target} PRIVATE ${source})
endfunction()

# Parsing these again for each file would be a third of the build.
set(common_headers <algorithm> <filesystem> <functional> <future> <map> <memory> <optional> <set> <string> <variant>
  <vector> <fmt/format.h>)

set(module_folder lib/tiletune)
add_subdirectory(catalogue)
add_subdirectory(reference)
add_subdirectory(kernels)
add_subdirectory(tuner)
add_subdirectory(app)
if(TILETUNE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

install(FILES README.md LICENSE DESTINATION share/doc/tiletune)
install(DIRECTORY docs DESTINATION share/doc/tiletune)
set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The tiletune maintainers")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++ (>= 4:11), binutils")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CUDAToolkit_LIBRARY_DIR})
include(CPack)
