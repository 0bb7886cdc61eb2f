file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(app STATIC ${sources})
target_link_libraries(app PUBLIC tuner PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json pugixml::pugixml)
target_compile_definitions(app PRIVATE TILETUNE_VERSION="${PROJECT_VERSION}")
target_precompile_headers(app PRIVATE ${common_headers} <spdlog/spdlog.h>)
# Parsing one command line needs no optimiser, which would double this file's compile time.
set_source_files_properties(options.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)

add_executable(tiletune main.cpp)
target_link_libraries(tiletune PRIVATE app tuner cuda_toolkit)
add_dependencies(tiletune vendor_modules)
install(TARGETS tiletune DESTINATION bin)
