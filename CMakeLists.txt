cmake_minimum_required(VERSION 3.25)
project(hostfit VERSION 0.2.0 DESCRIPTION "Predicts import and load failures before deployment" LANGUAGES C CXX)

option(HOSTFIT_WERROR "Treat warnings as errors" OFF)
option(HOSTFIT_TESTS "Build the unit tests and fixtures" ON)
option(HOSTFIT_FUZZER "Build the libFuzzer targets, which need Clang" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Dependencies.cmake)
include(cmake/EmbedData.cmake)
include(cmake/Modules.cmake)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>
                    $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>
                    $<$<BOOL:${HOSTFIT_WERROR}>:-Werror> -ffunction-sections -fdata-sections -fno-plt)

# By default GCC spends a tenth of its time on collecting garbage.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=1048576>)

hostfit_module_sources(library_sources)
hostfit_embed_data(embedded_data)
add_library(hostfit_library STATIC ${library_sources} ${embedded_data})
set_target_properties(hostfit_library PROPERTIES OUTPUT_NAME hostfit EXPORT_NAME hostfit)
target_include_directories(hostfit_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:include>)
target_compile_features(hostfit_library PUBLIC cxx_std_20)
target_compile_definitions(hostfit_library PRIVATE HOSTFIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(hostfit_library PUBLIC $<BUILD_INTERFACE:hostfit_internals> PRIVATE hostfit::dependencies)
target_precompile_headers(hostfit_library PRIVATE <algorithm> <functional> <map> <memory> <optional> <set>
                          <string> <unordered_map> <vector> <fmt/format.h>)
# From GCC 13 on, the units that are optimised less cannot use that header, and do without it.
set_target_properties(hostfit_library PROPERTIES PCH_WARN_INVALID OFF)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cc)
# Sanitizers and debuggers must see every block.
if(NOT CMAKE_BUILD_TYPE STREQUAL Release OR CMAKE_CXX_FLAGS MATCHES -fsanitize)
  list(FILTER cli_sources EXCLUDE REGEX small_blocks)
endif()
set_source_files_properties(src/cli/small_blocks.cc PROPERTIES COMPILE_OPTIONS -O2)
add_library(hostfit_cli STATIC ${cli_sources})
target_link_libraries(hostfit_cli PRIVATE hostfit_internals)
target_include_directories(hostfit_cli PRIVATE include)
# The command line is optimised less, so it is linked last: see cmake/Modules.cmake.
file(CONFIGURE OUTPUT modules/empty.cc CONTENT "")
add_executable(hostfit ${PROJECT_BINARY_DIR}/modules/empty.cc)
target_link_libraries(hostfit PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,hostfit_library,hostfit_cli>")
# CLI11 takes half a minute to optimise fully, and runs for a fraction of a millisecond.
target_compile_options(hostfit_cli PRIVATE $<IF:$<AND:$<CONFIG:Release>,$<NOT:$<BOOL:${HOSTFIT_QUICK_UNITS}>>>,-O1,-O0>)
# A shared libstdc++ would double the start-up time.
target_link_options(hostfit PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections,--as-needed)
# Packed relocations are a fortieth of the size, and quicker to load. Before 2.36, glibc ignores them.
if(NOT CMAKE_CROSSCOMPILING)
  include(CheckCXXSourceRuns)
  block()
    set(CMAKE_REQUIRED_LINK_OPTIONS -Wl,--fatal-warnings,-z,pack-relative-relocs)
    set(CMAKE_REQUIRED_QUIET ON)
    check_cxx_source_runs("int a; int* p = &a; int main() { return p != &a; }" HOSTFIT_PACKS_RELOCATIONS)
  endblock()
endif()
target_link_options(hostfit PRIVATE $<$<BOOL:${HOSTFIT_PACKS_RELOCATIONS}>:-Wl,-z,pack-relative-relocs>)
# The linker writes in small pieces, which the page cache keeps apart. A copy is mapped half a millisecond sooner.
add_custom_command(TARGET hostfit POST_BUILD COMMAND cp $<TARGET_FILE:hostfit> hostfit.whole
                   COMMAND mv hostfit.whole $<TARGET_FILE:hostfit>)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
include(cmake/Install.cmake)
include(cmake/StaticProgram.cmake)

if(HOSTFIT_FUZZER)
  add_subdirectory(tests/fuzz)
endif()
if(HOSTFIT_TESTS)
  add_subdirectory(fixtures)
  add_subdirectory(tests/unit)
  add_subdirectory(tests/state)
endif()
