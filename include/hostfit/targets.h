// The machines that hostfit knows by name. The JSON output has the same fields.
#pragma once

#include <string>
#include <vector>

#include "hostfit/hostfit.h"

namespace hostfit {

struct BuiltInTarget {
  std::string name;
  std::string codename;
  std::vector<std::string> architectures;
  std::string libc;          // "glibc 2.31"
  std::string glibcxx;       // the highest GLIBCXX version
  std::string python;        // the system's own
  std::string cpu_baseline;  // what the release itself demands
  std::string basis;         // "measured", "package-list" or "copied:NAME"
};

// Something that a flag such as --cpu takes.
struct NamedHardware {
  std::string flag;
  std::string name;
  std::vector<std::string> aliases;
  std::string description;
};

struct TargetList {
  std::vector<BuiltInTarget> targets;
  std::vector<NamedHardware> hardware;
  std::vector<InputError> errors;
};

// With names or patterns, only those targets.
TargetList list_targets(const std::vector<std::string>& names);
std::string render(const TargetList& list, const RenderOptions& options);

}  // namespace hostfit
