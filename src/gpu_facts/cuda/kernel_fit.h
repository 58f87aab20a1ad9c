// Which of a file's device code runs on a GPU, and what it asks of the driver.
#pragma once

#include <optional>
#include <string>

#include "gpu_facts/cuda/cuda_facts.h"
#include "hostfit/gpu.h"
#include "model/object_facts.h"

namespace hostfit {

// CUDA_FORCE_PTX_JIT makes the driver pass over cubins.
enum class CubinUse { kAllowed, kIgnored };

struct KernelFit {
  GpuSupport support = GpuSupport::kNone;
  size_t covered = 0;  // containers, of `total`: the registered ones, or else the embedded ones
  size_t total = 0;

  // Of the code that the driver would take.
  std::optional<CudaVersion> isa;  // the newest PTX ISA, with kJit
  int ptx_sm = 0;
  bool zstd = false;
  bool desktop_cubin = false;  // on Jetson, a cubin that was built for another GPU of its major
};

// Whether the entry can run on compute capability `sm`, the driver's age aside.
bool runs_on(const DeviceCode& code, int sm);
// For a file that has code.
KernelFit fit_kernels(const ObjectFacts& object, const CudaFacts& facts, int sm,
                      CubinUse cubins = CubinUse::kAllowed);

// The CUDA release that the file's runtime and device code belong to; X.0 when only the major shows.
std::optional<CudaVersion> cuda_release_of(const ObjectFacts& object, const CudaFacts& facts);
// The oldest driver for the file on a GPU that it fits so. Empty when there is no telling.
std::string least_driver(const ObjectFacts& object, const CudaFacts& facts, const KernelFit& fit);

// The targets of the runnable entries of one kind, in order.
Strings targets_of(const CudaFacts& facts, DeviceCode::Kind kind);

}  // namespace hostfit
