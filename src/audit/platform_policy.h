// What a manylinux or musllinux tag allows a wheel to need from the system.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "packaging/wheel_tag.h"

namespace hostfit {

struct PlatformPolicy {
  std::string tag;  // "manylinux_2_28_x86_64"
  std::string release;
  std::map<std::string, std::string, std::less<>> highest;  // by family; empty when none of it is allowed
  std::set<std::string, std::less<>> named_versions;
  std::set<std::string, std::less<>> libraries;
  std::set<std::pair<std::string, std::string>> forbidden_symbols;  // library and symbol

  bool allows_version(std::string_view name) const;
};

// The published policies, the most portable first.
std::vector<PlatformPolicy> platform_policies(const Architecture& architecture, Libc libc);
// What a tag promises. Between two published policies that is the lower one with the tag's own glibc.
// Nothing for a tag that promises nothing.
std::optional<PlatformPolicy> policy_of(const PlatformTag& tag);

}  // namespace hostfit
