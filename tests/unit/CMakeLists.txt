find_package(Catch2 REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
add_executable(unit-tests EXCLUDE_FROM_ALL ${sources})
set_target_properties(unit-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(unit-tests PRIVATE hostfit_library Catch2::Catch2WithMain)
# Optimising Catch2's macros takes longer than running them.
target_compile_options(unit-tests PRIVATE -O0)
target_precompile_headers(unit-tests PRIVATE catch.h)
