file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE suites CONFIGURE_DEPENDS suites/*)
add_library(catalogue STATIC ${sources})
embed_files(catalogue embedded_suites ${suites})
target_link_libraries(catalogue PUBLIC fmt::fmt PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB ${CSV_LIBRARY})
target_include_directories(catalogue SYSTEM PRIVATE ${RAPIDJSON_INCLUDES})
target_precompile_headers(catalogue PRIVATE ${common_headers})
set_source_files_properties(fields.cpp layout.cpp located_json.cpp problem.cpp text.cpp import/trace_events.cpp
  PROPERTIES COMPILE_OPTIONS "${hot_loops}" SKIP_PRECOMPILE_HEADERS ON)
# RapidJSON 1.1 measures its empty stack from a null pointer.
set_property(SOURCE import/trace_events.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
