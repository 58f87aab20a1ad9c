# The target hostfit-static: the same objects, linked so that they need nothing of a host but its kernel.
set(HOSTFIT_ARCHIVES "" CACHE PATH "The folder that tools/shipping/static-archives has filled")
if(HOSTFIT_ARCHIVES)
  set(archives ${hostfit_libraries})
  list(FILTER archives EXCLUDE REGEX "Zydis|uriparser")
  add_executable(hostfit-static EXCLUDE_FROM_ALL $<TARGET_OBJECTS:hostfit_library> $<TARGET_OBJECTS:hostfit_cli>)
  target_link_libraries(hostfit-static PRIVATE ${archives} ${HOSTFIT_ARCHIVES}/libfmt.a
                        ${HOSTFIT_ARCHIVES}/libZydis.a ${HOSTFIT_ARCHIVES}/libiconv.a ${HOSTFIT_ARCHIVES}/liburiparser.a)
  target_link_options(hostfit-static PRIVATE -static-pie -s -Wl,--gc-sections ${hostfit_without_unused_capstone})
  foreach(name iconv iconv_open iconv_close)
    target_link_options(hostfit-static PRIVATE -Wl,--wrap=${name},--undefined=lib${name},--defsym=__wrap_${name}=lib${name})
  endforeach()
endif()
