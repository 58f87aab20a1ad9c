// Mending a failure, and explaining one that has happened. See docs/fix.md.
#pragma once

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
  bool verified = false;              // the simulation was run with it, and its failure went away
};

struct FixPlan {
  std::vector<FixStep> steps;
  std::vector<Result> results;  // of the check, after the steps that were verified
  std::vector<InputError> errors;

  bool passes() const;
};

// Changes nothing, but may fetch wheels to try other versions.
FixPlan plan_fix(const CheckRequest& request);
std::string render_plan(const FixPlan& plan, const RenderOptions& options);

// The rule of the error in a traceback or log. With paths in the request, the finding that predicts that
// error. Its one result is kUnknown when the error is not recognised.
CheckReport why(const std::string& log, const CheckRequest& request);

}  // namespace hostfit
