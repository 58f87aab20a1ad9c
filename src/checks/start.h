// What a traced command, a venv and a user's rights mean.
#pragma once

#include "checks/fault_group.h"
#include "deploy/venv_interpreter.h"
#include "start/trace.h"

namespace hostfit {

// start.cc. `launches` are the assessments of the trace's, by their numbers.
Assessment assess_start(const Deployment& deployment, const start::Trace& trace, Assessments launches);
// Adds what a part has found. A cause that is there already stays once, at its gravest.
void merge_into(Assessment& whole, Assessment part);

// interpreters.cc
Diagnostic diagnostic_of(const BrokenVenv& venv);
// Whether the deployment's Python can be started at all.
bool has_usable_python(const Deployment& deployment);
Diagnostics check_interpreter(const Evidence& evidence);

// permissions.cc
Diagnostics check_kept_modes(const Evidence& evidence);
// Gives the message, the cause and the fixes of a file that the user may not use.
void explain_denial(const std::string& path, const std::string& obstacle, const User& user,
                    const Deployment& deployment, Diagnostic& finding);
void explain_forbidden_write(const std::string& path, const std::string& obstacle, const User& user,
                             const Target& target, Diagnostic& finding);
// Where what seems absent is only hidden from the user, says so.
void explain_hidden_file(const FaultGroup& group, Diagnostic& finding);

}  // namespace hostfit
