// What the checks of both vendors share.
#pragma once

#include <string>
#include <vector>

#include "imports/simulation.h"
#include "model/diagnostic.h"

namespace hostfit {

// An error of a GPU runtime: its name, and its text.
struct GpuError {
  const char* name;
  const char* text;
};

// A finding about the first use of a GPU by what an attempt loaded. It fails the check when the attempt is
// mandatory, and otherwise warns of what is lost.
Diagnostic gpu_failure(std::string rule, const Attempt& attempt, const std::string& path,
                       GpuError error = {"", ""});
// Likewise, when the answer hangs on something that cannot be seen.
Diagnostic gpu_unknown(std::string rule, const Attempt& attempt, const std::string& path);
Diagnostic gpu_risk(std::string rule, const std::string& path, Severity severity = Severity::kWarning);
// Makes a failure a warning of what is lost.
void soften(Diagnostic& finding, Loss lost);
// Adds it, or only its files when an earlier finding of its rule is as grave and is about the same.
void add_or_merge(Diagnostic finding, Diagnostics& findings);

struct BroughtFile : LoadedFile {
  const Attempt* attempt = nullptr;  // a mandatory one if any brought it
};
// Each file that loaded, once; the mandatory ones first.
std::vector<BroughtFile> brought_files(const Simulation& simulation);

}  // namespace hostfit
