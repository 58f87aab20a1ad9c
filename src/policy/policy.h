// What hostfit.toml says. Paths in it are already relative to the working directory.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "hostfit/hostfit.h"

namespace hostfit {

struct PolicyTarget {
  std::string name;
  TargetOverrides overrides;
};

struct Waiver {
  std::string rule;
  std::string match;   // a pattern for a file, library or symbol of the finding; empty for all
  std::string target;  // a pattern; empty for all
  std::string reason;
  std::string until;  // the last day on which it holds, as YYYY-MM-DD; may be empty
  size_t line = 0;
  std::string dependency;  // it holds only while the wheels declare this project; may be empty
};

struct HostRequirements {
  Strings distributions;
  std::map<std::string, std::string> minimum;  // by key: "cuda", "gcc", ...
  Strings headers;
  Strings libraries;
  std::string cpu_vendor;
  bool allows_conda = true;
};

// A key of [host] that takes a least version, and where a target's own is found.
struct HostTool {
  const char* key;
  const char* section;
  const char* entry;
};
const std::vector<HostTool>& host_tools();

struct Policy {
  std::string path;
  std::vector<PolicyTarget> targets;
  Strings imports;
  std::string run;
  Strings dependencies;  // installed alongside, and not audited
  Strings package_notes;
  Strings excluded;
  std::map<std::string, std::string> ceilings;  // keyed like Needs::levels
  Strings gpus;
  std::optional<Strings> allowed_libraries;
  std::string baseline;
  std::map<std::string, std::optional<Severity>> severities;  // by rule; nothing turns it off
  bool unknown_blocks = true;
  std::vector<Waiver> waivers;
  std::optional<HostRequirements> host;

  bool has_limits() const {
    return !ceilings.empty() || !gpus.empty() || allowed_libraries || !baseline.empty();
  }
};

// The policy file in the working directory or above it; empty when there is none. Throws Error.
std::string find_policy();
// An empty path searches. Throws Error, naming the line.
Policy read_policy(const std::string& given);

}  // namespace hostfit
