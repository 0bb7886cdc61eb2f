find_package(GTest REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
add_executable(tiletune_tests ${sources})
target_link_libraries(tiletune_tests
  PRIVATE app tuner cuda_toolkit GTest::gmock nlohmann_json::nlohmann_json pugixml::pugixml SQLiteCpp)
target_compile_definitions(tiletune_tests PRIVATE
  TILETUNE_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" TILETUNE_BUILD_FOLDER="${PROJECT_BINARY_DIR}")
# The tests' time goes into the kernels and the program that they run, so optimising them would only slow the build.
target_compile_options(tiletune_tests PRIVATE -O0)
target_precompile_headers(tiletune_tests PRIVATE ${common_headers} <gmock/gmock.h> <nlohmann/json.hpp>)
add_dependencies(tiletune_tests tiletune)

if(CUDAToolkit_FOUND)
  add_executable(tiletune_on_mock_gpu ../app/main.cpp tuner/mock_gpu.cpp)
  target_link_libraries(tiletune_on_mock_gpu PRIVATE app tuner)
  target_include_directories(tiletune_on_mock_gpu SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  add_dependencies(tiletune_tests tiletune_on_mock_gpu)
endif()

include(GoogleTest)
gtest_discover_tests(tiletune_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 1200)
