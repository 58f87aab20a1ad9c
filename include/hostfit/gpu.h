// What files ask of a GPU, and what a target has of CUDA and ROCm. The JSON has the same fields; see
// docs/gpu.md.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace hostfit {

// From best to worst.
enum class GpuSupport { kNative, kJit, kUnknown, kNone };

// How code runs on the GPUs of one compute capability or gfx target.
struct GpuCoverage {
  std::string target;  // "sm_90"
  std::vector<std::string> gpus;
  GpuSupport support = GpuSupport::kNone;
  size_t covered = 0;  // containers that have code for it
  size_t containers = 0;
  std::string minimum_driver;  // empty without support, or when it cannot be told

  bool runs() const { return support <= GpuSupport::kJit; }
};

// The entries of one target in one section.
struct DeviceCodeCount {
  std::string section;
  std::string role;    // "registered", "embedded", "empty" or "relocatable"; the first two can run
  std::string kind;    // "cubin", "ptx", "lto" or "other"
  std::string target;  // "sm_90a", "compute_90"
  std::string isa;     // of PTX
  bool zstd = false;
  size_t count = 0;
};

struct CudaFileNeeds {
  std::string path;
  std::string toolkit;         // "12.4", or "12" when only the major shows
  std::string static_runtime;  // the release of a cudart linked into it, or "unknown"; empty without one
  std::string component;       // for one of NVIDIA's libraries: "cuDNN"
  std::string version;         // likewise
  std::vector<std::string> cubins;
  std::vector<std::string> ptx;
  std::vector<DeviceCodeCount> entries;
  std::string minimum_driver;
  std::vector<GpuCoverage> coverage;  // empty without device code
  std::string unread;                 // why some of its device code could not be read
};

struct CudaLibraryNeed {
  std::string name;
  std::string component;
  bool linked = false;  // otherwise a string names it, and it may be opened later
  std::string path;     // of the bundled copy; empty when it has to come from outside
  std::string wheel;    // that holds it, when the CUDA major is known
  std::vector<std::string> needed_by;
};

// Of one input. Where files differ, the most demanding counts. The targets are those of its own kernels, and
// of NVIDIA's libraries only when it has none.
struct GpuNeeds {
  std::vector<std::string> toolkits;
  std::vector<std::string> cubins;
  std::vector<std::string> ptx;
  std::string minimum_driver;
  std::vector<GpuCoverage> coverage;
  std::vector<CudaLibraryNeed> libraries;
  std::vector<CudaFileNeeds> files;  // empty when the input has nothing of CUDA
};

// The code objects of one target and version.
struct CodeObjectCount {
  std::string target;     // "gfx90a:xnack-", "gfx11-generic" or "amdgcnspirv"
  std::string processor;  // "gfx90a"
  std::string sramecc;    // "on", "off", or empty for either
  std::string xnack;      // likewise
  int version = 0;        // 0 for SPIR-V
  bool compressed = false;
  size_t count = 0;
};

struct RocmFileNeeds {
  std::string path;
  std::vector<std::string> targets;
  std::vector<CodeObjectCount> entries;
  std::vector<std::string> kpack_paths;  // of the archives that hold its device code, if it has none itself
  std::string unread;                    // why some of its device code could not be read
};

struct RocmLibraryNeed {
  std::string name;
  std::string component;
  std::string release;  // the ROCm major that brought this soname; empty when it is not known
  std::string path;     // of the bundled copy; empty when it has to come from outside
  std::vector<std::string> needed_by;
};

// Of one input. Its coverage is that of its own kernels, and of ROCm's libraries only when it has none.
struct RocmNeeds {
  std::vector<std::string> targets;
  std::vector<GpuCoverage> coverage;
  std::vector<RocmLibraryNeed> libraries;
  std::vector<RocmFileNeeds> files;  // empty when the input has nothing of ROCm
};

// Or one of ROCm's.
struct InstalledCudaLibrary {
  std::string component;  // "CUDA toolkit", "cuDNN", "NCCL", "libcuda", "compat libcuda", ...
  std::string version;    // empty when it cannot be told
  std::string path;
};

struct GpuStack {
  std::string platform;  // "wsl2", "jetson" or empty
  std::string driver;    // the kernel module's version
  std::string cuda_level;
  std::vector<std::string> gpus;  // "NVIDIA H100 80GB HBM3 (sm_90)"
  std::vector<InstalledCudaLibrary> libraries;
};

}  // namespace hostfit
