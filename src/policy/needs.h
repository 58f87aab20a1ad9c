#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "diff/builds.h"
#include "hostfit/inspection.h"

namespace hostfit {

// What one input asks of a machine, in the terms that ceilings and baselines use.
struct Needs {
  WheelBuild build;  // empty for anything but a wheel
  std::string label;
  std::string platform;  // its architectures and C libraries
  // By version family ("GLIBC"), "CPU x86_64", "CPU aarch64" and "driver". Each compares as a version.
  std::map<std::string, std::string> levels;
  std::set<std::string> libraries;  // from outside
  std::set<std::string> gpus;       // the targets that it runs on: "sm_90"
  std::optional<Provided> provides;
};

Needs needs_of(const Inspection& inspection);
// From what `hostfit inspect --format json` wrote. Throws Error.
std::vector<Needs> needs_in_json(std::string_view text);
// Whether it is part of the C or C++ runtime, which every policy allows.
bool is_core_library(std::string_view name);
bool is_cpp_runtime(std::string_view name);

}  // namespace hostfit
