file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(reference STATIC ${sources})
target_link_libraries(reference PUBLIC catalogue OpenMP::OpenMP_CXX)
target_compile_options(reference PRIVATE ${hot_loops} -ffp-contract=fast -fno-math-errno -fno-trapping-math)
