// What the names in a JAR or an npm package say that a native file is built for.
#pragma once

#include <optional>

#include "base/text.h"
#include "model/architecture.h"

namespace hostfit {

constexpr std::string_view kLinuxSystem = "Linux";

struct PlatformLabel {
  std::string_view system;         // "Linux", "macOS"; empty when none is named
  std::string_view architectures;  // the names of those that it may mean
  std::optional<Libc> libc;
  std::string rest;  // the other words, less numbers: equal for the builds of one thing

  bool is_empty() const { return system.empty() && architectures.empty() && !libc; }
  bool is_for_other_system() const { return !system.empty() && system != kLinuxSystem; }
  bool names(const Architecture& architecture) const {
    return contains(words(architectures), architecture.name);
  }
};

// Of a path or a name, by data/platform-words.tsv.
PlatformLabel platform_label(std::string_view path);

}  // namespace hostfit
