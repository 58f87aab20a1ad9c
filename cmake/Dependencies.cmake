# The target hostfit_internals: all that the project's own sources need.
find_package(nlohmann_json QUIET)
find_package(CLI11 QUIET)
if(NOT nlohmann_json_FOUND OR NOT CLI11_FOUND)
  file(STRINGS ${PROJECT_SOURCE_DIR}/tools/packages.txt packages REGEX "^build ")
  string(REGEX REPLACE "(^|;)build " " " packages "${packages}")
  message(FATAL_ERROR "Building hostfit needs these Debian packages, or their equivalents:${packages}")
endif()
include(${CMAKE_CURRENT_LIST_DIR}/LinkDependencies.cmake)
hostfit_llvm_config(llvm_includes --includedir)
hostfit_llvm_config(llvm_version --version)
string(REGEX MATCH "^[0-9]+" HOSTFIT_LLVM_MAJOR ${llvm_version})

add_library(hostfit_internals INTERFACE)
target_include_directories(hostfit_internals INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(hostfit_internals SYSTEM INTERFACE ${llvm_includes})
# Debian's fmt is a shared library, which brings the shared libstdc++ and so doubles the time to start. Its headers alone
# take longer to compile.
set(fmt_form fmt::fmt)
if(CMAKE_BUILD_TYPE STREQUAL Release AND NOT HOSTFIT_QUICK_UNITS)
  set(fmt_form fmt::fmt-header-only)
endif()
target_link_libraries(hostfit_internals INTERFACE nlohmann_json::nlohmann_json CLI11::CLI11 ${fmt_form})
