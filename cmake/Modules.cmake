# Gives the sources that build the modules under src/, but for cli.
#
# Most of a file's compile time goes to the same standard templates, so each module is one translation unit.
# That makes a full build about three times as fast. Names must therefore be unique within a module.
set(HOSTFIT_SEPARATE "" CACHE STRING "Modules to compile file by file, for quick rebuilds while editing them")

function(hostfit_module_sources result)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src src/*.cc)
  list(TRANSFORM files REPLACE "/.*" "" OUTPUT_VARIABLE modules)
  list(REMOVE_DUPLICATES modules)
  list(REMOVE_ITEM modules cli)
  foreach(module IN LISTS modules)
    set(members ${files})
    list(FILTER members INCLUDE REGEX "^${module}/")
    if(module IN_LIST HOSTFIT_SEPARATE)
      list(TRANSFORM members PREPEND ${PROJECT_SOURCE_DIR}/src/)
      list(APPEND sources ${members})
    else()
      list(TRANSFORM members REPLACE ".+" "#include \"\\0\"\n")
      list(JOIN members "" includes)
      file(CONFIGURE OUTPUT modules/${module}.cc CONTENT "${includes}")
      list(APPEND sources ${PROJECT_BINARY_DIR}/modules/${module}.cc)
    endif()
  endforeach()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()
