// What the checks of GPU use share.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "gpu/cuda/first_use.h"
#include "gpu/findings.h"

namespace hostfit {

// An error of the CUDA runtime: its name, and the text of cudaGetErrorString.
struct CudaError {
  const char* name;
  const char* text;
};

// A finding about the first use of a GPU by what an attempt loaded. It fails the check when the attempt is
// mandatory, and otherwise warns of what is lost.
Diagnostic gpu_failure(std::string rule, const Attempt& attempt, const std::string& path,
                       CudaError error = {"", ""});
// Likewise, when the answer hangs on something that cannot be seen.
Diagnostic gpu_unknown(std::string rule, const Attempt& attempt, const std::string& path);
Diagnostic gpu_risk(std::string rule, const std::string& path, Severity severity = Severity::kWarning);
// Adds it, or only its files when an earlier finding has the same rule, severity and message.
void add_or_merge(Diagnostic finding, Diagnostics& findings);

struct DriverCheck {
  Diagnostics findings;
  std::optional<Driver> driver;         // whose limits apply; nothing when it is unknown, or fails by itself
  std::set<std::string> too_new_files;  // for it, so that CUDA would not get as far as their kernels
};

DriverCheck check_driver(const GpuCase& evidence);
Diagnostics check_kernels(const GpuCase& evidence, const DriverCheck& driver);
Diagnostics check_cuda_libraries(const GpuCase& evidence);

}  // namespace hostfit
