# Writes a source file that holds every file under data/, for base/data.h, and puts its path in `result`.
function(hostfit_embed_data result)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/data/*)
  set(blobs "")
  set(rows "")
  foreach(file IN LISTS files)
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR}/data ${file})
    string(MAKE_C_IDENTIFIER "hostfit_data_${name}" symbol)
    string(APPEND blobs
      "asm(R\"(.pushsection .rodata\n${symbol}: .incbin \"${file}\"\n${symbol}_end: .popsection)\");\n"
      "extern \"C\" __attribute__((visibility(\"hidden\"))) const char ${symbol}[], ${symbol}_end[];\n")
    string(APPEND rows "    {\"${name}\", {${symbol}, ${symbol}_end}},\n")
  endforeach()
  set(source ${PROJECT_BINARY_DIR}/embedded_data.cc)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT "#include \"base/data.h\"\n@blobs@
const std::vector<hostfit::DataFile>& hostfit::data_files() {
  static const std::vector<DataFile> files = {\n@rows@  };
  return files;
}\n")
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${files}")
  set(${result} ${source} PARENT_SCOPE)
endfunction()
