// Mending a failure, and explaining one that has happened. See docs/fix.md.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "hostfit/hostfit.h"

namespace hostfit {

struct FixStep {
  enum class Kind { kSystemPackages, kPin, kEnvironment, kImportOrder, kDriver, kTarget, kRebuild };

  Kind kind = Kind::kRebuild;
  std::string description;
  std::vector<std::string> packages;  // "libgl1", "numpy==1.26.4"
  std::string command;                // for a shell; empty when there is none
  bool verified = false;              // the check passed with the real files of all steps in place
  std::string caveat;                 // why it is not verified: what was only supposed, or is left
  std::vector<std::string> targets;   // that it is for
  bool is_in_patch = false;
};

struct FixPlan {
  std::vector<FixStep> steps;
  std::vector<Result> results;  // of the check, after the steps that were tried
  std::vector<InputError> errors;
  std::string patch;  // a unified diff of the steps that are edits of the files given

  bool passes() const;
};

// Changes nothing, but may fetch wheels to try other versions.
FixPlan plan_fix(const CheckRequest& request);
std::string render_plan(const FixPlan& plan, const RenderOptions& options);

// The rule of the error in a traceback or log. With paths in the request, the finding that predicts that
// error. Its one result is kUnknown when the error is not recognised.
CheckReport why(const std::string& log, const CheckRequest& request);
// The same for a log of any size, of which little is held at once.
CheckReport why(std::istream& log, const CheckRequest& request);

}  // namespace hostfit
