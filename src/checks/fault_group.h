// The faults that have one cause, and the functions that put each kind into words.
#pragma once

#include <vector>

#include "checks/checks.h"

namespace hostfit {

struct FaultGroup {
  const Evidence& evidence;
  const Attempt& attempt;  // of the first fault
  std::vector<const Fault*> faults;
  std::vector<Loss> lost;

  const Fault& first() const { return *faults.front(); }
  const Deployment& deployment() const { return evidence.deployment; }
  const LoaderConfig& loader() const { return evidence.deployment.loader(); }
};

// Each fills in the message, and the cause and fixes where it has any.
void explain_missing_library(const FaultGroup& group, Diagnostic& finding);
void explain_unseen_library(const FaultGroup& group, Diagnostic& finding);
void explain_invalid_library(const FaultGroup& group, Diagnostic& finding);
void explain_wrong_architecture(const FaultGroup& group, Diagnostic& finding);
void explain_missing_version(const FaultGroup& group, Diagnostic& finding);
void explain_missing_symbol(const FaultGroup& group, Diagnostic& finding);
void explain_missing_module(const FaultGroup& group, Diagnostic& finding);
void explain_unsupplied_module(const FaultGroup& group, Diagnostic& finding);
void explain_unsupplied_library(const FaultGroup& group, Diagnostic& finding);
void explain_missing_function(const FaultGroup& group, Diagnostic& finding);
void explain_missing_standard_module(const FaultGroup& group, Diagnostic& finding);
void explain_raise(const FaultGroup& group, Diagnostic& finding);
void explain_needed_settings(const FaultGroup& group, Diagnostic& finding);
void explain_undecided(const FaultGroup& group, Diagnostic& finding);
void explain_missing_build(const FaultGroup& group, Diagnostic& finding);
void explain_node_abi(const FaultGroup& group, Diagnostic& finding);
void explain_unregistered_addon(const FaultGroup& group, Diagnostic& finding);
void explain_missing_frozen_module(const FaultGroup& group, Diagnostic& finding);
void explain_unread_byte_code(const FaultGroup& group, Diagnostic& finding);

// When another copy of the provider would have served, says what hides it. Gives whether that is so.
bool explain_hidden_copy(const FaultGroup& group, Diagnostic& finding);
// Whether the loader looked for that file in a conda prefix, so that a conda package would be found.
bool searches_conda_prefix(const FaultGroup& group);
bool is_for_other_libc(const Fault& fault, const Deployment& deployment);
// When the requester was built for the other C library, says so. Gives whether it was.
bool explain_other_libc(const FaultGroup& group, Diagnostic& finding);

}  // namespace hostfit
