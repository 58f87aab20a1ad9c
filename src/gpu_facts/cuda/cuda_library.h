// NVIDIA's libraries by name, from data/cuda-libraries.tsv.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <vector>
#include "model/object_facts.h"

namespace hostfit {

constexpr std::string_view kDriverLibrary = "libcuda.so.1";

struct CudaLibrary {
  std::string stem;       // "libcublasLt", without the hash that auditwheel adds
  std::string number;     // what follows ".so."
  std::string component;  // "cuBLAS", "CUDA runtime", "driver"
  std::string wheel_pattern;
  std::optional<int> cuda_major;  // when the name tells it
  bool optional = false;

  bool is_from_driver() const { return component == "driver"; }
  // These have releases of their own, each built for several CUDA majors under one soname.
  bool spans_cuda_majors() const {
    return component == "cuDNN" || component == "NCCL" || component == "TensorRT";
  }
  // "nvidia-cudnn-cu12". Empty when no wheel holds it.
  std::string wheel(int major) const;
};

// By soname or file name. Nothing for any other library.
std::optional<CudaLibrary> cuda_library_named(std::string_view name);
// That of "libcufft" in the last release of a CUDA major. Empty when the table does not tell.
std::string cuda_soname(std::string_view stem, int cuda_major);
// A library that files open by themselves, and the function that they then look up in it.
struct CudaEntry {
  std::string_view stem;
  std::string_view function;
};
const std::vector<CudaEntry>& cuda_entries();
// Whether a project's name suggests that it is, or depends on, one of NVIDIA's wheels.
bool may_bring_cuda(std::string_view project);
// The CUDA major that a file's dependencies, or else its own soname, tell.
std::optional<int> linked_cuda_major(const ObjectFacts& facts);

}  // namespace hostfit
