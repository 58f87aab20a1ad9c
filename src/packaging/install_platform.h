#pragma once

#include "packaging/requirement.h"
#include "packaging/wheel_tag.h"

namespace hostfit {

// Installers rank the wheels of one release alike, but for a plain linux_* tag and the build number.
enum class WheelOrder { kUv, kPoetry, kPdm };

// What an installer knows of the machine.
struct InstallPlatform {
  const Architecture* architecture = nullptr;
  Libc libc = Libc::kGlibc;
  std::string libc_version;
  PythonVersion python;
  std::string kernel;
  int python_patch = 0;

  // "3.11.2"
  std::string full_python() const;
  MarkerValues marker_values() const;
  // Of wheels that fit, an installer takes the one with the highest. Nothing when it does not fit.
  std::optional<std::vector<int64_t>> preference_for(std::string_view wheel_name,
                                                     WheelOrder order = WheelOrder::kUv) const;
  // Every platform tag that fits, the newest first.
  Strings platform_tags() const;
  // "x86_64 with glibc 2.17 and Python 3.11"
  std::string text() const;

  bool operator==(const InstallPlatform&) const = default;
};

}  // namespace hostfit
