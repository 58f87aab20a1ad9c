// Finds the least machine by checking on lesser and lesser ones, one part at a time.
#pragma once

#include <functional>

#include "base/session.h"
#include "hostfit/floor.h"
#include "model/assessment.h"
#include "target/target.h"

namespace hostfit {

struct FloorQuestion {
  enum class Parts { kAll, kSystem, kCpu };

  std::function<Assessment(const Target&)> check;  // with the needs, on any thread
  const Architecture* architecture = nullptr;      // of the built-in systems to try
  std::optional<Target> system;                    // that is kept instead
  bool carries_system = false;                     // an image, whose libraries bind nobody
  TargetOverrides overrides;                       // what they name is kept as it is
  Parts parts = Parts::kAll;
};

struct FoundFloor {
  Floor floor;              // without its findings
  Assessment left;          // what is still unknown or failing there
  Strings oldest_releases;  // of each distribution, the first that meets it; empty when the system was given
  std::map<std::string, Diagnostic> lesser_cpus;  // by name, what stops it or may stop it there
};

// Throws Error.
FoundFloor search_floor(FloorQuestion question, Session& session);

}  // namespace hostfit
