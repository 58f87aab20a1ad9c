// From diagnostics to the steps that end them. Each step is kept only if a new simulation shows that it
// works, and that the plan cannot do without it.
#pragma once

#include <functional>
#include <map>

#include "hostfit/remedy.h"
#include "model/assessment.h"
#include "remedy/pin_edits.h"

namespace hostfit {

// What a plan does to one machine.
struct TargetChanges {
  std::vector<fix::InstallLibrary> libraries;    // each with its package
  std::map<std::string, std::string> variables;  // an empty one is unset
  std::string driver;

  // The names to install, with their companions: conda's, or those of the system's own manager.
  Strings packages(bool of_conda = false) const;
};

// All that a plan does to what was asked.
struct PlannedChanges {
  std::map<std::string, TargetChanges> targets;  // by the names that the results have for them
  std::map<std::string, ProjectPin> pins;        // by project. While a release is sought, a pin is a range
  Strings imports;
  std::map<std::string, std::string> releases;  // built-in targets, by the name of the one that they replace
};

// render/publish.h words it as a FixStep.
struct PlannedStep {
  struct Packages {
    fix::PackageManager manager;
    Strings names;
    bool lacks_manager = false;
    std::string conda_prefix;  // if it was given
  };
  // The program that keeps a project's requirements.
  struct Keeper {
    enum class Tool { kPip, kUvPip, kUv, kUvScript, kPoetry, kPdm, kPipenv, kPixi, kConda };

    Tool tool = Tool::kPip;
    std::string place;  // the project's folder, the script or the environment; empty for the present one
  };
  struct Pin : ProjectPin {
    // Where it was found, since the user's own index may have a stranger's package of that name.
    std::string index;
    std::string conda_name;     // if conda installs it
    std::string optional_part;  // that would bring it too
    Keeper keeper;
  };
  struct Setting {
    std::string name;
    std::string value;  // empty to unset it
    Fixes reasons;
  };
  struct Rebuild {
    fix::Advice advice;
    std::string wheel;  // as it was given; may be empty
    const Architecture* architecture = nullptr;
  };

  FixStep::Kind kind;
  std::variant<Packages, Pin, Setting, Rebuild, Fix> change;
  PathDisplay paths;
  Strings targets;
  std::string caveat;  // why it is not verified; empty when it is
  bool is_tried = true;
  bool is_in_patch = false;
};

// Nothing when the check could not be made, as when a wheel cannot be fetched. A trial that has to do without
// real files says so in each result's `supposition`.
using PlanTrial = std::function<std::optional<Assessments>(const PlannedChanges&)>;

// Leaves in `results` what the check says after the steps, and in `taken` the changes that those are.
std::vector<PlannedStep> plan_steps(Assessments& results, const Strings& imports, const PlanTrial& trial,
                                    PlannedChanges* taken = nullptr);

}  // namespace hostfit
