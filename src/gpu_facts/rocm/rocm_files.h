// ROCm's libraries, from data/rocm-libraries.tsv, and the files that use them.
#pragma once

#include <memory>
#include <optional>

#include "base/session.h"
#include "gpu_facts/rocm/hip_facts.h"
#include "tree/file_system.h"

namespace hostfit {

struct RocmLibrary {
  std::string component;    // "rocBLAS", "HIP runtime"
  std::string release;      // the ROCm major that brought this soname; empty when it is not known
  std::string data_folder;  // "rocblas"; empty for a library without files for each GPU

  bool is_runtime() const { return component == "HIP runtime"; }
};

// By soname or file name. Nothing for any other library.
std::optional<RocmLibrary> rocm_library_named(std::string_view name);
// Whether it links one of those libraries, or registers device code.
bool uses_rocm(const ObjectFacts& object);
// Reads each file once in a session.
std::shared_ptr<const HipFacts> hip_facts_of(const File& file, Session& session);
// "6.3.42134" of the HIP runtime, by its file's name; only "6" where that is the soname.
std::string version_in_file_name(std::string_view real_path);
// Where a library that lies at `real_path` looks for its files for each GPU. It may not exist.
std::string data_folder_of(const FileSystem& files, std::string_view real_path, const RocmLibrary& library);

}  // namespace hostfit
