// The stages of check, inspect and audit, for commands that combine them within one call.
#pragma once

#include "api/each_target.h"
#include "api/target_source.h"
#include "artifact/input.h"
#include "hostfit/floor.h"
#include "hostfit/hostfit.h"
#include "install/installer.h"
#include "model/assessment.h"

namespace hostfit {

// The session must outlive it. `given_script` is the one that a path turned out to be, if any.
TargetCheck target_check(const CheckRequest& request, Session& session, const std::string& given_script = "");

InstallOptions install_options(const CheckRequest& request);
// Installs the inputs on each target, and checks them there.
Assessments check_installed(Installer& installer, const std::vector<InputPointer>& inputs,
                            const std::vector<TargetSource>& targets, const TargetCheck& check,
                            const Pins& pins, Session& session, std::vector<InputError>& errors);

// All of `check` but the wording. The report gets its errors and its coverage.
Assessments check_paths(const CheckRequest& request, Session& session, CheckReport& report);

// With `floors`, the least system of each input is searched for too, which gives its oldest releases.
void inspect_inputs(const std::vector<InputPointer>& inputs, Session& session, InspectReport& report,
                    std::vector<Floor>* floors = nullptr);
InspectReport inspect_paths(const Strings& paths, Session& session, std::vector<Floor>* floors = nullptr);

Assessments audit_inputs(const std::vector<InputPointer>& inputs, const Strings& excluded, Session& session,
                         std::vector<InputError>& errors);

// Several builds of one release would otherwise bear one name.
void name_alternatives_by_file(Assessments& results);

}  // namespace hostfit
