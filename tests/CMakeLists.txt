find_package(GTest REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
list(FILTER sources EXCLUDE REGEX "/onnx[^/]*$")
add_executable(tiletune_tests ${sources})
target_link_libraries(tiletune_tests
  PRIVATE app tuner GTest::gmock nlohmann_json::nlohmann_json pugixml::pugixml SQLiteCpp)
target_compile_definitions(tiletune_tests PRIVATE
  TILETUNE_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" TILETUNE_BUILD_FOLDER="${PROJECT_BINARY_DIR}")
# The tests' time goes into the kernels and the program that they run, so optimising them would only slow the build.
target_compile_options(tiletune_tests PRIVATE -O0)
target_precompile_headers(tiletune_tests PRIVATE ${common_headers} <gmock/gmock.h> <nlohmann/json.hpp>)
add_dependencies(tiletune_tests tiletune)

find_path(ONNX_DATA node PATHS /usr/share/libonnx-testdata/data NO_DEFAULT_PATH)
find_library(ONNX_LIBRARY onnx_proto)
find_library(PROTOBUF_LIBRARY protobuf)
if(ONNX_DATA AND ONNX_LIBRARY AND PROTOBUF_LIBRARY)
  target_sources(tiletune_tests PRIVATE support/onnx.cpp reference/onnx_test.cpp)
  target_compile_definitions(tiletune_tests PRIVATE ONNX_ML ONNX_NAMESPACE=onnx TILETUNE_ONNX_DATA="${ONNX_DATA}")
  target_link_libraries(tiletune_tests PRIVATE ${ONNX_LIBRARY} ${PROTOBUF_LIBRARY})
else()
  message(WARNING "The references will not be tested against ONNX: its test data, library or protobuf is missing")
endif()

if(TARGET stand_in)
  add_dependencies(tiletune_tests stand_in)
endif()

foreach(benchmark large_store search_spaces topk_rows)
  add_executable(${benchmark} benchmarks/${benchmark}.cpp)
  target_link_libraries(${benchmark} PRIVATE tuner)
  add_dependencies(tiletune_tests ${benchmark})
endforeach()

target_sources(large_store PRIVATE support/made_store.cpp)

# Every build compiles the fuzz targets, and one by clang with -fsanitize=fuzzer-no-link can also link them.
foreach(fuzzed readers ptx)
  add_library(fuzz_${fuzzed}_target OBJECT fuzz/${fuzzed}.cpp)
  target_link_libraries(fuzz_${fuzzed}_target PUBLIC catalogue)
  add_dependencies(tiletune_tests fuzz_${fuzzed}_target)
  add_executable(fuzz_${fuzzed} EXCLUDE_FROM_ALL $<TARGET_OBJECTS:fuzz_${fuzzed}_target>)
  target_link_libraries(fuzz_${fuzzed} PRIVATE catalogue -fsanitize=fuzzer)
endforeach()
target_link_libraries(fuzz_ptx PRIVATE emulator)

include(GoogleTest)
gtest_discover_tests(tiletune_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 1200)
