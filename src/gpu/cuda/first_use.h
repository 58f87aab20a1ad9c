// After the import, when the process first uses a GPU: CUDA opens the driver, and cuDNN its parts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gpu_facts/cuda/cuda_files.h"
#include "imports/simulation.h"

namespace hostfit {

struct LoadedCudaFile : CudaFile {
  const Attempt* attempt = nullptr;  // that brought it; a mandatory one if any did
};

// A dlopen that compiled code makes by itself.
struct LateOpen {
  CudaFile opener;
  const Attempt* attempt = nullptr;
  Strings names;  // tried in this order
  std::optional<CudaFile> found;
  SearchRule rule;               // by which it was found
  std::optional<Fault> fault;    // of the last name, when none could be opened
  bool is_named_in_full = true;  // else the names are guessed
  bool is_one_of_set = false;    // that a framework opens together
  std::string off_path;          // an installed copy that the loader does not find
};

// One of NVIDIA's libraries that was loaded from outside, though the files under test bring a newer one.
struct HiddenLibrary {
  LoadedCudaFile taken;
  CudaFile hidden;
};

enum class GpuAccess { kUsable, kNoGpu, kHiddenByVariable };

struct GpuUse {
  // Unless a GPU is usable, only `first_user` and `hidden` are filled, by a glance.
  GpuAccess access = GpuAccess::kNoGpu;
  const Attempt* first_attempt = nullptr;
  std::string first_user;  // of the loaded files that use CUDA; empty when none does

  std::vector<LoadedCudaFile> files;  // those, and NVIDIA's libraries, with the ones opened later
  std::optional<LateOpen> driver;
  std::vector<LateOpen> libraries;  // such as cuBLAS, by a file that looks its functions up
  std::vector<LateOpen> cudnn_parts;
  std::vector<HiddenLibrary> hidden;
  // Optional copies of the attempts that brought a plug-in, without which its host uses the CPU.
  std::vector<std::shared_ptr<const Attempt>> with_fallback;
};

// The simulation must outlive the result.
GpuUse simulate_gpu_use(const Deployment& deployment, const Simulation& simulation);

}  // namespace hostfit
