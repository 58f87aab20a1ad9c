// What the checks of GPU use share.
#pragma once

#include <optional>
#include <string>

#include "checks/checks.h"
#include "gpu/cuda/first_use.h"

namespace hostfit {

// An error of the CUDA runtime: its name, and the text of cudaGetErrorString.
struct CudaError {
  const char* name;
  const char* text;
};

// A finding about the first use of a GPU by what an attempt loaded. It fails the check when the attempt is
// mandatory, and otherwise warns of what is lost.
Finding gpu_failure(std::string rule, const Attempt& attempt, const std::string& path,
                    CudaError error = {"", ""});
// Likewise, when the answer hangs on something that cannot be seen.
Finding gpu_unknown(std::string rule, const Attempt& attempt, const std::string& path);
Finding gpu_risk(std::string rule, const std::string& path, Severity severity = Severity::kWarning);
// Adds it, or only its files when an earlier finding has the same rule, severity and message.
void add_or_merge(Finding finding, Findings& findings);

// Checks the driver, and gives the one whose limits apply. Nothing when it is unknown, or fails by itself.
std::optional<Driver> check_driver(const Evidence& evidence, Findings& findings);
void check_kernels(const Evidence& evidence, const std::optional<Driver>& driver, Findings& findings);
void check_cuda_libraries(const Evidence& evidence, Findings& findings);

// "upgrade the driver to 550.54.14 or newer"
std::string upgrade_driver(const std::string& version);

}  // namespace hostfit
