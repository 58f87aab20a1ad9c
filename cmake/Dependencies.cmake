# The interface target hostfit_dependencies. Archives are preferred: each shared library costs start-up time.

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)

add_library(hostfit_dependencies INTERFACE)
target_link_libraries(hostfit_dependencies INTERFACE Threads::Threads fmt::fmt nlohmann_json::nlohmann_json
                      CLI11::CLI11)

foreach(name Zydis dw elf deflate lz4 z zstd)
  find_library(HOSTFIT_LIBRARY_${name} NAMES lib${name}.a ${name} REQUIRED)
  target_link_libraries(hostfit_dependencies INTERFACE ${HOSTFIT_LIBRARY_${name}})
endforeach()

# llvm-config, because LLVM's CMake package demands libraries that hostfit never uses.
find_program(HOSTFIT_LLVM_CONFIG NAMES llvm-config REQUIRED)
function(llvm_config result)
  execute_process(COMMAND ${HOSTFIT_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE output
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(output UNIX_COMMAND "${output}")
  set(${result} ${output} PARENT_SCOPE)
endfunction()
llvm_config(llvm_includes --includedir)
llvm_config(llvm_archives --link-static --libfiles object demangle aarch64disassembler)
find_library(HOSTFIT_LIBRARY_tinfo NAMES libtinfo.a tinfo REQUIRED)
target_include_directories(hostfit_dependencies SYSTEM INTERFACE ${llvm_includes})
target_link_libraries(hostfit_dependencies INTERFACE ${llvm_archives} ${HOSTFIT_LIBRARY_tinfo}
                      ${HOSTFIT_LIBRARY_z} ${HOSTFIT_LIBRARY_zstd})
