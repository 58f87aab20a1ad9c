# The components `program` and `library`, and `wheel`, which only pip asks for.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# A wheel carries the shared libraries that a system may lack. DT_RPATH, since they need each other.
# CMake would otherwise pad the build's RPATH with empty entries, which mean the working folder.
set_target_properties(hostfit PROPERTIES INSTALL_RPATH "$ORIGIN/../libexec/hostfit" BUILD_WITH_INSTALL_RPATH ON)
target_link_options(hostfit PRIVATE -Wl,--disable-new-dtags)
# DT_RPATH also comes before LD_LIBRARY_PATH, where an old libstdc++ is just what people come to diagnose.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so.6 OUTPUT_VARIABLE runtime
                OUTPUT_STRIP_TRAILING_WHITESPACE)
file(REAL_PATH ${runtime} runtime)
cmake_path(GET runtime PARENT_PATH runtime_folder)
set_property(TARGET hostfit APPEND PROPERTY INSTALL_RPATH ${runtime_folder})
# Capstone's table of architectures would bring in all of them, and the unused ones cost 68,000 relocations at each
# start. hostfit never opens these, so their entries may point anywhere.
foreach(unused BPF EVM M680X M68K Mips MOS65XX RISCV SH Sparc TMS320C64x TRICORE WASM XCore)
  list(APPEND hostfit_without_unused_capstone -Wl,--defsym=${unused}_global_init=main,--defsym=${unused}_option=main)
endforeach()
target_link_options(hostfit PRIVATE ${hostfit_without_unused_capstone})
install(TARGETS hostfit RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR} COMPONENT program)

function(hostfit_install_generated kind folder name)
  set(file ${PROJECT_BINARY_DIR}/generated/${name})
  add_custom_command(TARGET hostfit POST_BUILD COMMAND hostfit generate ${kind} -o ${file} BYPRODUCTS ${file})
  install(FILES ${file} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder} COMPONENT program)
endfunction()
hostfit_install_generated(man man/man1 hostfit.1)
hostfit_install_generated(bash bash-completion/completions hostfit)
hostfit_install_generated(zsh zsh/vendor-completions _hostfit)
hostfit_install_generated(fish fish/vendor_completions.d hostfit.fish)

# The notice of a package names the sources that went into that very build.
file(READ NOTICE.md notice)
find_program(HOSTFIT_DPKG_QUERY dpkg-query)
if(HOSTFIT_DPKG_QUERY)
  execute_process(COMMAND ${HOSTFIT_DPKG_QUERY} -W -f "    \${source:Package}=\${source:Version}\n"
                  libc6-dev libdw-dev libsquashfs-dev nettle-dev OUTPUT_VARIABLE sources ERROR_QUIET)
  string(REGEX REPLACE "\n(    [^\n]+\n)+" "\n${sources}" notice "${notice}")
endif()
file(WRITE ${PROJECT_BINARY_DIR}/generated/NOTICE.md "${notice}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS NOTICE.md)
install(FILES README.md LICENSE ${PROJECT_BINARY_DIR}/generated/NOTICE.md DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)
# The licences of what is compiled or linked in, in the words of the very packages that were used.
foreach(package libc6 libarchive-dev libsquashfs-dev
                libbz2-dev libcapstone-dev libcli11-dev libdeflate-dev libdw-dev libfmt-dev liblz4-dev liblzma-dev
                libncurses-dev libpcre2-dev libstdc++6 libtomlplusplus-dev liburiparser-dev libyaml-dev libzstd-dev
                libzycore-dev libzydis-dev
                llvm-${HOSTFIT_LLVM_MAJOR}-dev nettle-dev nlohmann-json3-dev zlib1g-dev)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences RENAME ${package}
          COMPONENT program OPTIONAL)
endforeach()
foreach(name Apache-2.0 GPL-2 GPL-3 LGPL-2.1 LGPL-3)
  install(FILES /usr/share/common-licenses/${name} DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences
          COMPONENT program OPTIONAL)
endforeach()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/hostfit)
install(TARGETS hostfit_library EXPORT hostfit-targets ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT library)
install(DIRECTORY include/hostfit DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT library)
install(EXPORT hostfit-targets NAMESPACE hostfit:: DESTINATION ${package_folder} COMPONENT library)
configure_file(cmake/hostfit-config.cmake.in hostfit-config.cmake @ONLY)
write_basic_package_version_file(hostfit-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/LinkDependencies.cmake ${PROJECT_BINARY_DIR}/hostfit-config.cmake
              ${PROJECT_BINARY_DIR}/hostfit-config-version.cmake DESTINATION ${package_folder} COMPONENT library)

# A wheel cannot hold links, so each library is copied under the name by which it is needed.
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES $<TARGET_FILE:hostfit> RESOLVED_DEPENDENCIES_VAR libraries
       PRE_EXCLUDE_REGEXES "^ld" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|z)\\.so")
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    file(REAL_PATH ${library} real)
    file(INSTALL ${real} DESTINATION ${CMAKE_INSTALL_PREFIX}/libexec/hostfit RENAME ${name})
  endforeach()
]] COMPONENT wheel EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The hostfit maintainers")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
