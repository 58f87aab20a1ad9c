// The release gate: audit and check under a policy. docs/gate.md describes the policy file.
#pragma once

#include <string>
#include <vector>

#include "hostfit/report.h"
#include "hostfit/session.h"

namespace hostfit {

struct GateRequest {
  std::vector<std::string> paths;  // may be empty when `host` is given
  std::string policy;              // none means hostfit.toml or pyproject.toml, here or in a folder above
  std::string host;                // a target to check against the policy's host requirements
  bool tree = false;
  bool coverage = false;
  Session* session = nullptr;           // for other limits or threads than the usual ones
  std::vector<std::string> find_links;  // folders of wheels, for requirements and locks
  bool offline = false;
  std::vector<std::string> extras;  // of a project
  std::vector<std::string> groups;
  std::string installer;  // "pip" or "uv"; none goes by the project
};

// Throws std::runtime_error for a policy that cannot be found or understood.
CheckReport gate(const GateRequest& request);
// The text of a first policy, which the files at hand meet.
std::string initial_policy(const GateRequest& request);

}  // namespace hostfit
