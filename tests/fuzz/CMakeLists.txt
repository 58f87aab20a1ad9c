add_executable(fuzzer targets.cc)
set_target_properties(fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(fuzzer PRIVATE hostfit_library)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
