# The target hostfit::dependencies: what the static library must be linked with. It is installed too, so that a
# user's project finds these on its own machine. Archives are preferred: each shared library costs start-up time.
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

# llvm-config, because LLVM's CMake package demands libraries that hostfit never uses.
find_program(HOSTFIT_LLVM_CONFIG NAMES llvm-config-${HOSTFIT_LLVM_MAJOR} llvm-config REQUIRED)
function(hostfit_llvm_config result)
  execute_process(COMMAND ${HOSTFIT_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE output
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(output UNIX_COMMAND "${output}")
  set(${result} ${output} PARENT_SCOPE)
endfunction()
hostfit_llvm_config(hostfit_libraries --link-static --libfiles object demangle aarch64disassembler)

foreach(name Zydis archive squashfs capstone dw elf bz2 deflate lz4 lzma nettle pcre2-8 tinfo uriparser yaml z zstd)
  find_library(HOSTFIT_LIBRARY_${name} NAMES lib${name}.a ${name} REQUIRED)
  list(APPEND hostfit_libraries ${HOSTFIT_LIBRARY_${name}})
endforeach()

# The libdw.a of elfutils 0.192, which Debian 13 has, lacks functions that it calls.
include(CheckCXXSourceCompiles)
block(PROPAGATE hostfit_libraries)
  set(CMAKE_REQUIRED_LIBRARIES ${hostfit_libraries})
  set(CMAKE_REQUIRED_QUIET ON)
  check_cxx_source_compiles("#include <elfutils/libdw.h>\nint main() { return !dwarf_begin(0, DWARF_C_READ); }"
                            HOSTFIT_STATIC_LIBDW_LINKS)
  if(NOT HOSTFIT_STATIC_LIBDW_LINKS)
    list(TRANSFORM hostfit_libraries REPLACE "/lib(dw|elf)\\.a$" "/lib\\1.so")
  endif()
endblock()

add_library(hostfit::dependencies INTERFACE IMPORTED)
target_link_libraries(hostfit::dependencies INTERFACE ${hostfit_libraries} fmt::fmt Threads::Threads)
